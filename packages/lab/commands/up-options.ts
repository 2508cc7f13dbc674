import { type Command, InvalidArgumentError, Option } from 'commander';
import { readTextFile } from '#process/files';
import { OPTIONAL_PROCESSES, PROCESS_NAMES, type ProcessName, type Runtime, type Timing } from '../cluster/spec.ts';
import { CERTIFICATE_LIVES, isArgument, parseCertificateLife, type Wishes } from '../cluster/wishes.ts';
import { wholeNumber } from './command.ts';

interface UpOptions {
  readonly nodes?: number;
  readonly runtime?: Runtime;
  readonly controlPlanes?: '1' | '3';
  readonly timing?: Timing;
  readonly certificateLifetime?: number;
  readonly port?: number;
  readonly without?: ProcessName[];
  readonly config?: string;
}

function parseWithout(text: string, earlier: ProcessName[] = []): ProcessName[] {
  const names = text.split(',').filter(Boolean);
  return [
    ...earlier,
    ...names.map((name) => {
      const known = OPTIONAL_PROCESSES.find((optional) => optional === name);
      if (!known) throw new InvalidArgumentError(`A cluster can do without ${OPTIONAL_PROCESSES.join(', ')}.`);
      return known;
    }),
  ];
}

/** An empty value adds nothing, and so clears the arguments that the cluster remembers. */
function collectArgument(text: string, earlier: string[] = []): string[] {
  if (text === '') return earlier;
  if (!isArgument(text)) throw new InvalidArgumentError('Write it as --flag=value.');
  return [...earlier, text];
}

const argumentOption = (name: ProcessName): Option =>
  new Option(`--${name}-arg <--flag=value>`, `a flag for ${name}, in place of the lab's (repeatable)`).argParser(
    collectArgument,
  );

const certificateLifetimeOption = (): Option =>
  new Option(
    '--certificate-lifetime <duration>',
    'how long certificates last; they are renewed (default: 8760h)',
  ).argParser((text) => {
    const lifeMs = parseCertificateLife(text);
    if (lifeMs === undefined) throw new InvalidArgumentError(`Give ${CERTIFICATE_LIVES}.`);
    return lifeMs;
  });

/** They have no defaults here, as a flag that is left out keeps the value that the cluster has. */
export function addUpOptions(command: Command): Command {
  command
    .option('--nodes <count>', 'how many nodes (default: 3)', wholeNumber(1_000_000))
    .addOption(
      new Option('--runtime <name>', 'real containers, the default, need root').choices(['containerd', 'simulated']),
    )
    .addOption(new Option('--control-planes <count>', 'three outlive the loss of one').choices(['1', '3']))
    .addOption(
      new Option('--timing <name>', 'a dead node is noticed in seconds, the default, or in minutes').choices([
        'fast',
        'upstream',
      ]),
    )
    .addOption(certificateLifetimeOption())
    .option('--port <port>', 'the API port on 127.0.0.1; 0 picks a free one (default: 6443)', wholeNumber(65_535))
    .option('--config <file>', 'a YAML file that describes the cluster; flags win over it')
    .option('--without <processes>', `leave out some of ${OPTIONAL_PROCESSES.join(',')}`, parseWithout);
  for (const name of PROCESS_NAMES) command.addOption(argumentOption(name));
  return command;
}

export async function wishesOf(command: Command): Promise<Wishes> {
  const { nodes, runtime, controlPlanes, timing, certificateLifetime, port, without, config } =
    command.opts<UpOptions>();
  const written =
    config === undefined ? {} : (await import('../cluster/config.ts')).parseConfig(config, readTextFile(config));
  const args = PROCESS_NAMES.flatMap((name) => {
    const given = command.getOptionValue(argumentOption(name).attributeName()) as string[] | undefined;
    return given ? [[name, given] as const] : [];
  });
  return {
    nodes: nodes ?? written.nodes,
    runtime: runtime ?? written.runtime,
    controlPlanes: controlPlanes ? (controlPlanes === '3' ? 3 : 1) : written.controlPlanes,
    timing: timing ?? written.timing,
    certificateLifeMs: certificateLifetime ?? written.certificateLifeMs,
    port: port ?? written.port,
    without: without ?? written.without,
    args: { ...written.args, ...Object.fromEntries(args) },
  };
}
