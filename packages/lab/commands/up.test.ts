import { expect, test } from 'vitest';
import { ClusterFolder } from '../cluster/folder.ts';
import { suggest } from './up.ts';

test.each([
  { isRoot: true, env: { SUDO_USER: 'user' }, lead: 'Next, in a root shell (`sudo -s`):' },
  { isRoot: true, env: {}, lead: 'Next:' },
  { isRoot: false, env: { SUDO_USER: 'user' }, lead: 'Next:' },
])('suggestions ask for a root shell only after sudo to root: $isRoot, $env', ({ lead, ...cli }) => {
  expect(suggest('Next', new ClusterFolder('/lab'), cli, ['kubectl get nodes'])).toBe(
    `${lead}\n\n  export KUBECONFIG=/lab/kubeconfig\n  kubectl get nodes\n`,
  );
});
