/** A control plane stops on `process.exit`, which a signal would pass by. */
export function exitOnSignals() {
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => process.exit(130));
}

/** Runs a program that starts a sandbox. */
export async function runMain(main) {
  exitOnSignals();
  await main().catch((error) => {
    console.error(error.message);
    process.exitCode = 1;
  });
  process.exit();
}
