import { randomUUID } from 'node:crypto';
import { chownSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { DockerComposeEnvironment, Wait } from 'testcontainers';
import { USER_KUBECONFIG } from '#lab/compose/keys';
import { run } from '#lab/host/run';
import { ensurePrograms } from '#lab/programs/ensure';
import { freePorts } from '../support/free-ports.ts';

const NOBODY = 65_534;
const START_LIMIT_MS = 180_000;

export interface ComposeLab {
  readonly project: string;
  readonly kubeconfig: string;
  /** The owner of the folder that gets the kubeconfig. */
  readonly userId: number;
  readonly appUrl: string;
  /** Resolves when every service is healthy. The first call builds the image. */
  readonly up: () => Promise<unknown>;
  readonly docker: (...args: string[]) => Promise<string>;
  readonly compose: (...args: string[]) => Promise<string>;
  readonly kubectl: (...args: string[]) => Promise<string>;
  /** In the `lab` container. */
  readonly pinnace: (...args: string[]) => Promise<string>;
  readonly loadImage: (archive: Buffer) => Promise<string>;
  readonly destroy: () => Promise<void>;
}

/** The repository's docker-compose.yml, under names and ports that leave the user's own lab alone. */
export async function composeLab(): Promise<ComposeLab> {
  const project = `pinnace-test-${randomUUID().slice(0, 8)}`;
  const folder = mkdtempSync(join(tmpdir(), 'pinnace-compose-'));
  const userId = process.getuid?.() || NOBODY;
  if (userId === NOBODY) chownSync(folder, NOBODY, NOBODY);
  const kubeconfig = join(folder, USER_KUBECONFIG);
  const [apiPort, appPort, dashboardPort] = await freePorts(3);
  const settings = {
    PINNACE_IMAGE: project,
    PINNACE_KUBECONFIG_FOLDER: folder,
    PINNACE_API_PORT: String(apiPort),
    PINNACE_APP_PORT: String(appPort),
    PINNACE_DASHBOARD_PORT: String(dashboardPort),
  };
  const kubectl = (await ensurePrograms(['kubectl'], console.log)).path('kubectl');
  const env = { ...process.env, ...settings };
  const docker = (...args: string[]): Promise<string> => run(['docker', ...args], env);
  const inLab = ['docker', 'exec', '--interactive', `${project}-lab-1`, 'pinnace'];
  const compose = (...args: string[]): Promise<string> => docker('compose', '--project-name', project, ...args);
  const environment = new DockerComposeEnvironment('.', 'docker-compose.yml')
    .withProjectName(project)
    .withEnvironment(settings)
    // The reaper is an image, which a private engine cannot pull.
    .withAutoCleanup(false)
    .withDefaultWaitStrategy(Wait.forHealthCheck())
    .withStartupTimeout(START_LIMIT_MS);
  return {
    project,
    kubeconfig,
    userId,
    appUrl: `http://127.0.0.1:${appPort}/`,
    up: () => environment.up(),
    docker,
    compose,
    kubectl: (...args) => run([kubectl, '--kubeconfig', kubeconfig, '--cache-dir', join(folder, 'cache'), ...args], {}),
    pinnace: (...args) => run([...inLab, ...args], env),
    loadImage: (archive) => run([...inLab, 'image', 'load', '-'], env, Readable.from([archive])),
    async destroy() {
      await compose('down', '--volumes', '--timeout', '0', '--rmi', 'all');
      rmSync(folder, { recursive: true });
    },
  };
}
