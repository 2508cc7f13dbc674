import { UserError } from '#process/errors';

/** Runs a script's `main`, which gives the exit code. A user's mistake is shown without a stack. */
export async function runScript(main: (args: string[]) => Promise<number>): Promise<void> {
  process.exitCode = await main(process.argv.slice(2)).catch((error: unknown) => {
    console.error(error instanceof UserError ? error.message : error);
    return 1;
  });
}
