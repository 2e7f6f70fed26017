/** How a feature talks to the operator while it works, without knowing about terminals. All of it goes to stderr. */
export interface Reporter {
  note(message: string): void;
  warn(message: string): void;
  /** What is being done now. Each call replaces the last. */
  progress(activity: string, counts?: { done: number; total: number }): void;
}
