import { Interrupted } from '../base/errors.ts';
import { terminal } from './terminal.ts';

type PromptModule = ReturnType<(typeof import('inquirer'))['createPromptModule']>;

/** Asks on stderr, so that stdout stays the result. inquirer is loaded only now: it is slow to start. */
export async function ask<T>(question: (prompt: PromptModule) => Promise<T>): Promise<T> {
  terminal.endProgress();
  const { createPromptModule } = await import('inquirer');
  try {
    return await question(createPromptModule({ output: process.stderr }));
  } catch (error) {
    const cancelled = error instanceof Error && ['ExitPromptError', 'AbortPromptError'].includes(error.name);
    throw cancelled ? new Interrupted({ details: ['Nothing was changed.'] }) : error;
  }
}

export async function askYesOrNo(message: string): Promise<boolean> {
  const { agreed } = await ask((prompt) =>
    prompt<{ agreed: boolean }>({ type: 'confirm', name: 'agreed', message, default: false }),
  );
  return agreed;
}
