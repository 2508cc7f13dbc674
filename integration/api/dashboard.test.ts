import { once } from 'node:events';
import { type IncomingMessage, request } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { json, text } from 'node:stream/consumers';
import type { Browser, Locator, Page } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { launchBrowser } from '../support/browser.ts';
import { attempt, type Cluster, startCluster } from '../support/cluster.ts';
import { until } from '../support/until.ts';

const MARKUP = '<img src="http://127.0.0.1:1/x" onerror="document.title=1"><b>bold</b>';

let cluster: Cluster;
let browser: Browser;
let page: Page;
let link: URL;
let processesBefore: string[];
const requested = new Set<string>();
const pageErrors: string[] = [];

const shows = (part: Locator, wanted: string | RegExp) => part.filter({ hasText: wanted }).first().waitFor();
const part = (name: string) => page.getByLabel(name, { exact: true });

async function send(path: string, headers: Record<string, string> = {}, body?: string) {
  const authorization = `Bearer ${link.hash.slice(1)}`;
  const options = { method: body === undefined ? 'GET' : 'POST', headers: { authorization, ...headers }, agent: false };
  const [response] = (await once(request(link.origin + path, options).end(body), 'response')) as [IncomingMessage];
  return { code: response.statusCode, headers: response.headers, body: await text(response) };
}

beforeAll(async () => {
  // Three nodes have a host each, and nine share one.
  [cluster, browser] = await Promise.all([startCluster({ nodes: 12 }), launchBrowser()]);
  processesBefore = (await cluster.status()).processes.map(({ name }) => name);
  await cluster.kubectl('apply', '-f', 'examples/hello.yaml');
  link = new URL(await cluster.pinnace('dashboard'));
  page = await browser.newPage();
  page.on('request', (sent) => requested.add(new URL(sent.url()).origin));
  page.on('pageerror', (error) => pageErrors.push(error.message));
  page.on('console', (line) => /Security Policy|Trusted/.test(line.text()) && pageErrors.push(line.text()));
  await page.goto(link.href);
});

afterAll(() => Promise.all([browser?.close(), cluster?.destroy()]));

describe('the door', () => {
  test('the dashboard starts when it is asked for, and asking again gives the same link', async () => {
    expect(processesBefore).not.toContain('dashboard');
    expect(link.hostname).toBe('127.0.0.1');
    expect((await cluster.pinnace('dashboard')).trim()).toBe(link.href);
    expect((await cluster.status()).processes).toContainEqual(
      expect.objectContaining({ host: 'lab', name: 'dashboard', state: 'running' }),
    );
  });

  test.each<[string, Record<string, string>, number]>([
    ['no token', { authorization: '' }, 401],
    ['a wrong token', { authorization: 'Bearer wrong' }, 401],
    ['another Host', { host: '127.0.0.1.example.test' }, 403],
    ['another origin', { origin: 'http://127.0.0.1:1' }, 403],
    ['a hidden origin', { origin: 'null' }, 403],
  ])('a request with %s reads nothing and breaks nothing', async (_, headers, code) => {
    expect((await send('/api/view', headers)).code).toBe(code);
    expect((await send('/api/faults', headers, '{"action":"kill","target":"node-1"}')).code).toBe(code);
    expect(JSON.parse((await send('/api/view')).body).faults).toEqual([]);
  });

  test.each([
    ['kill', 'a fault is a JSON object'],
    ['{"action":"stop","target":"node-1"}', 'the action is one of'],
    ['{"action":"kill"}', 'needs a target'],
    ['{"action":"loss","target":"node-1","percent":"5"}', 'from 0 to 100'],
    ['{"action":"partition","target":"node-1","peers":[1]}', 'a list of hosts'],
    ['{"action":"kill","target":"elsewhere"}', 'this lab has no host "elsewhere"'],
  ])('the fault %s is refused with its cause', async (body, cause) => {
    expect(await send('/api/faults', {}, body)).toMatchObject({ code: 422, body: expect.stringContaining(cause) });
  });

  test("its certificate reads pods' logs, and neither reads Secrets, runs commands nor writes", async () => {
    const kubeconfig = `--kubeconfig=${join(cluster.dir, 'hosts/lab/pki/dashboard.kubeconfig')}`;
    const may = async (words: string) =>
      (await attempt(cluster.kubectlPath, [kubeconfig, 'auth', 'can-i', ...words.split(' ')], cluster)).stdout.split(
        /\s/,
      )[0];
    const questions = ['get pods --subresource=log', 'get secrets', 'create pods --subresource=exec', 'delete pods'];
    expect(await Promise.all(questions.map(may))).toEqual(['yes', 'no', 'no', 'no']);
  });

  test('its socket to the supervisor has no verb that runs a command', async () => {
    const socket = connect(join(cluster.dir, 'hosts/lab/dashboard/supervisor.sock'));
    const question = { verb: 'enter', request: { host: 'node-1', command: ['true'] } };
    expect(await json(socket.end(JSON.stringify(question)))).toEqual({ error: 'the dashboard may not ask for enter' });
  });
});

describe('the page', () => {
  test('it shows the hosts, the leaders and the backends, and takes the token out of the address', async () => {
    await shows(page.getByRole('banner'), /12 of 12 nodes ready.*3 of 3 pods ready/);
    for (const name of ['etcd', 'scheduler', 'controller-manager']) await shows(part(`control-1/${name}`), 'leader');
    await shows(part('pool-1'), '9 of 9 nodes Ready');
    await shows(part('Service/default/hello'), /(hello-.*){3}/);
    expect(page.url()).toBe(`${link.origin}/`);
  });

  test('a button kills a node, and the pod that replaces one of its own tells why', async () => {
    const onNode = (node: string) => ({
      spec: {
        template: {
          spec: {
            affinity: {
              nodeAffinity: {
                preferredDuringSchedulingIgnoredDuringExecution: [
                  {
                    weight: 100,
                    preference: {
                      matchExpressions: [{ key: 'kubernetes.io/hostname', operator: 'In', values: [node] }],
                    },
                  },
                ],
              },
            },
          },
        },
      },
    });
    await cluster.kubectl('create', 'deployment', 'mover', '--image=any', '--replicas=0');
    await cluster.kubectl('patch', 'deployment/mover', '-p', JSON.stringify(onNode('node-2')));
    await cluster.kubectl('scale', 'deployment/mover', '--replicas=1');
    const first = await part('node-2')
      .getByText(/^mover-/)
      .innerText();

    await part('kill node-2').click();
    await shows(part('Faults in force'), 'kill node-2');
    await shows(part('node-2'), 'NotReady');
    await page.getByRole('searchbox').fill('Pod/default/mover');
    await part('Timeline')
      .getByRole('listitem')
      .filter({ hasText: /pod-ready.*mover/, hasNotText: first })
      .getByRole('button')
      .first()
      .click();
    await shows(part('Why'), /node-2 was killed.*node-lease-expired.*pod-evicted/);
    await shows(part('Why'), 'container-started');
    await part('Log').locator('pre').waitFor();

    await page.getByRole('button', { name: 'Close' }).click();
    await page.getByRole('searchbox').fill('');
    await part('heal node-2').click();
    await until('the node to be on', async () => (await cluster.status()).faults.length === 0);
  });

  test("users' text stays text", async () => {
    const spec = { nodeName: 'node-1', containers: [{ name: 'main', image: MARKUP }] };
    await cluster.apply({ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'marked' }, spec });
    await part('node-1').getByText('marked').click();
    await shows(part('Details'), MARKUP);
    expect(await part('Details').locator('img, b').count()).toBe(0);
    await page.getByRole('button', { name: 'Close' }).click();
  });

  test('with the control plane down it shows the last pods and the timeline, and can bring it back', async () => {
    await part('kill control-1').click();
    await shows(page.getByRole('alert'), 'The API has not answered');
    await shows(page.getByRole('banner'), 'as last seen');
    await shows(part('Timeline'), 'control-1 was killed');
    expect(await part('node-1').innerText()).toContain('marked');
    await part('heal everything').click();
    await page.getByRole('alert').waitFor({ state: 'detached' });
  });

  test('it outlives NATS, and the crash of its own process', async () => {
    await part('lab/nats').hover();
    await part('kill lab/nats').click();
    await shows(part('Timeline'), 'NATS does not answer');
    await part('heal lab/nats').click();
    await part('Timeline').getByText('NATS does not answer').waitFor({ state: 'detached' });
    process.kill((await cluster.status()).processes.find(({ name }) => name === 'dashboard')!.pid!, 'SIGKILL');
    await shows(part('Timeline'), 'lab/dashboard was ended by SIGKILL');
    expect((await cluster.pinnace('dashboard')).trim()).toBe(link.href);
  });

  test('it loads nothing from outside and breaks none of its own rules', async () => {
    expect((await send('/')).headers['content-security-policy']).toContain("default-src 'none'");
    expect([...requested]).toEqual([link.origin]);
    expect(pageErrors).toEqual([]);
  });

  test('a link with a wrong token shows nothing but how to get the right one', async () => {
    await page.goto(`${link.origin}/?again#wrong`);
    await shows(page.getByRole('alert'), '`pinnace dashboard` prints one');
    expect(await page.getByRole('article').count()).toBe(0);
  });
});
