import { Argument, type Command } from 'commander';
import { ClusterFolder } from '../cluster/folder.ts';
import { hostRoles } from '../plan/site.ts';
import { type CommandDefinition, examples } from './command.ts';

/** Each asks `pinnace complete` about the words before the cursor, and offers files when that prints nothing. */
const SCRIPTS = {
  bash: `_pinnace() {
  COMPREPLY=($(compgen -W "$("$1" complete -- "\${COMP_WORDS[@]:1:COMP_CWORD-1}" 2>/dev/null)" -- "$2"))
}
complete -o default -F _pinnace pinnace`,
  zsh: `_pinnace() { compadd -- $("$words[1]" complete -- "\${(@)words[2,CURRENT-1]}" 2>/dev/null) || _files }
compdef _pinnace pinnace`,
  fish: `complete -c pinnace -a '(pinnace complete -- (commandline -opc)[2..] 2>/dev/null)'`,
};

/** The arguments that name a host, or a process on one. */
const TARGET_ARGUMENT = /^(target|host|peers|node)$/;

/** The words that may follow `typed`. They come from the commands' own definitions, so they cannot fall behind. */
export function nextWords(program: Command, typed: readonly string[], targets: () => string[]): string[] {
  let command = program;
  for (const word of typed) command = command.commands.find((child) => child.name() === word) ?? command;
  const help = command.createHelp();
  const options = [...help.visibleOptions(command), ...(command === program ? [] : program.options)];
  const open = options.find(({ long, short, required }) => required && [long, short].includes(typed.at(-1) ?? ''));
  if (open) return open.argChoices ?? [];
  const values = command.registeredArguments.flatMap(
    (argument) => argument.argChoices ?? (TARGET_ARGUMENT.test(argument.name()) ? targets() : []),
  );
  const children = help.visibleCommands(command).map((child) => child.name());
  return [...new Set([...children, ...values, ...options.flatMap(({ long }) => long ?? [])])];
}

function targetsIn(folder: ClusterFolder): string[] {
  const spec = folder.read()?.spec;
  const hosts = spec ? hostRoles(spec) : [];
  return hosts.flatMap(({ name, processes }) => [name, ...processes.map((process) => `${name}/${process}`)]);
}

export const completion: CommandDefinition = (program, cli) => {
  program
    .command('completion')
    .description('print the script that completes commands in a shell')
    .addArgument(new Argument('<shell>').choices(Object.keys(SCRIPTS)))
    .addHelpText('after', examples('source <(pinnace completion bash)', 'pinnace completion fish | source'))
    .action((shell: keyof typeof SCRIPTS) => cli.print(SCRIPTS[shell]));
  program.command('complete [words...]', { hidden: true }).action((typed: string[]) => {
    const named = typed.includes('--dir') ? typed[typed.indexOf('--dir') + 1] : undefined;
    const targets = (): string[] => targetsIn(new ClusterFolder(named ?? cli.defaultFolder));
    cli.print(nextWords(program, typed, targets).join('\n'));
  });
};
