import { mkdir, readdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf } from '#process/errors';
import { type Distribution, parseDistribution, sourceLines, TARGET_FORMAT } from './apt-sources.ts';
import { withScratch } from './cache.ts';
import { capture } from './capture.ts';
import type { AptSource } from './program.ts';

type AptGet = (args: string[], cwd?: string) => Promise<string>;

const configuration = (state: string): string => `
Dir::Etc::SourceList "${state}/sources.list";
Dir::Etc::SourceParts "${state}/none";
Dir::State::Lists "${state}/lists";
Dir::Cache "${state}/cache";
Debug::NoLocking "true";
APT::Sandbox::User "root";
Acquire::Languages "none";
Acquire::Retries "3";
#clear Acquire::IndexTargets::deb::DEP-11;
#clear Acquire::IndexTargets::deb::CNF;
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
`;

/**
 * Unpacks the distribution's packages without installing them. apt runs on a state of its own in `scratch`, so it
 * needs no root, changes nothing on the machine and starts no service.
 */
export class Apt {
  readonly #scratch: string;
  readonly #env: NodeJS.ProcessEnv;
  readonly #bySuite = new Map<string | undefined, Promise<AptGet>>();

  constructor(scratch: string, env: NodeJS.ProcessEnv) {
    this.#scratch = scratch;
    this.#env = { ...env, LC_ALL: 'C' };
  }

  /** Puts the package's files under `root`, with those of the libraries that it needs and the machine lacks. */
  async unpack(source: AptSource, root: string): Promise<void> {
    const distribution = parseDistribution(await readFile('/etc/os-release', 'utf8'));
    const name = distribution.family === 'ubuntu' ? (source.ubuntuPackage ?? source.package) : source.package;
    const suite = source.fromTrixie && distribution.codename === 'bookworm' ? 'trixie' : undefined;
    const opened = this.#bySuite.get(suite) ?? this.#open(distribution, suite);
    this.#bySuite.set(suite, opened);
    const aptGet = await opened;
    const plan = suite ? '' : await aptGet(['install', '--simulate', '--no-install-recommends', name]);
    const libraries = plan.match(/(?<=^Inst )lib\S+/gm) ?? [];
    await mkdir(root, { recursive: true });
    await withScratch(this.#scratch, async (downloads) => {
      // Told nothing of what is installed, apt cannot prefer an installed version that no mirror has.
      await aptGet(
        ['download', '--option', 'Dir::State::status=/dev/null', name, ...(source.alongside ?? []), ...libraries],
        downloads,
      );
      for (const file of await readdir(downloads)) {
        await capture('dpkg-deb', ['--extract', join(downloads, file), root], { env: this.#env });
      }
    });
  }

  async #open(distribution: Distribution, suite: string | undefined): Promise<AptGet> {
    const env = this.#env;
    const state = join(this.#scratch, suite ?? 'own');
    for (const folder of ['lists/partial', 'cache/archives/partial', 'none']) {
      await mkdir(join(state, folder), { recursive: true });
    }
    const targets = await capture('apt-get', ['indextargets', '--no-release-info', '--format', TARGET_FORMAT], { env });
    await writeFile(join(state, 'sources.list'), `${sourceLines(targets, distribution, suite).join('\n')}\n`);
    await writeFile(join(state, 'apt.conf'), configuration(state));
    const aptGet: AptGet = (args, cwd) => capture('apt-get', ['-c', join(state, 'apt.conf'), ...args], { env, cwd });
    // One mirror that fails matters only if a package then cannot be had.
    const trouble = await aptGet(['update', '--error-on=any']).then(() => '', messageOf);
    return (args, cwd) =>
      aptGet(args, cwd).catch((error: unknown) => {
        throw new Error(trouble || messageOf(error));
      });
  }
}
