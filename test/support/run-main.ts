/** Runs a program that starts a sandbox. It always ends through `process.exit`, on which the control plane stops. */
export async function runMain(main) {
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => process.exit(130));
  await main().catch((error) => {
    console.error(error.message);
    process.exitCode = 1;
  });
  process.exit();
}
