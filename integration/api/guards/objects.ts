import type { Draft } from '#api/kind';
import { ClusterRole, ClusterRoleBinding, Namespace, Role, RoleBinding, ServiceAccount } from '#api/kinds';
import type { Container, Pod, PodSpec, PolicyRule } from '#api/types';
import { type Client, unlessRefused } from '#client/client';

export const pod = (
  namespace: string,
  name: string,
  spec: Partial<PodSpec> = {},
  container: Partial<Container> = {},
): Draft<Pod> => ({
  metadata: { namespace, name },
  spec: { containers: [{ name: 'main', image: 'app:1', ...container }], ...spec },
});

/** A namespace with its default account, whether or not a controller-manager runs. */
export async function makeNamespace(client: Client, name: string, labels?: Record<string, string>): Promise<string> {
  await client.create(Namespace, { metadata: { name, labels }, spec: {} });
  await unlessRefused(
    client.create(ServiceAccount, { metadata: { namespace: name, name: 'default' } }),
    'AlreadyExists',
  );
  return name;
}

/** In a namespace, or without one everywhere. */
export async function grant(
  client: Client,
  user: string,
  namespace: string | undefined,
  ...rules: PolicyRule[]
): Promise<void> {
  const [roleKind, bindingKind] = namespace ? [Role, RoleBinding] : [ClusterRole, ClusterRoleBinding];
  const { metadata } = await client.create(roleKind, { metadata: { namespace, generateName: 'granted-' }, rules });
  const roleRef = { apiGroup: Role.group, kind: roleKind.kind, name: metadata.name };
  await client.create(bindingKind, {
    metadata: { namespace, name: metadata.name },
    roleRef,
    subjects: [{ kind: 'User', name: user }],
  });
}

export const rule = (verbs: string, resources: string, group: string = '', resourceNames?: string[]): PolicyRule => ({
  verbs: verbs.split(' '),
  apiGroups: [group],
  resources: resources.split(' '),
  resourceNames,
});
