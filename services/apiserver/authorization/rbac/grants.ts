import { ClusterRole, ClusterRoleBinding, Role, RoleBinding } from '#api/kinds';
import type { PolicyRule, RoleRef, Subject } from '#api/types';
import type { Cache, Index } from '#client/cache';
import type { Apiserver } from '../../apiserver.ts';
import { serviceAccountUser } from '../../authentication/users.ts';
import type { User } from '../../request.ts';

export type Binding = RoleBinding | ClusterRoleBinding;

function subjectTerm({ kind, name, namespace }: Subject, bindingNamespace: string): string {
  if (kind !== 'ServiceAccount') return `${kind}/${name}`;
  return `User/${serviceAccountUser({ namespace: namespace || bindingNamespace, name }).name}`;
}

function bySubject({ metadata: { namespace = '' }, subjects = [] }: Binding): string[] {
  return subjects.map((subject) => `${namespace}/${subjectTerm(subject, namespace)}`);
}

/** Finds the rules that bindings give to a user. */
export class Grants {
  readonly #roles: Cache<Role>;
  readonly #clusterRoles: Cache<ClusterRole>;
  readonly #bindings: Index<Binding>;
  readonly #clusterBindings: Index<Binding>;

  constructor(storage: Pick<Apiserver['storage'], 'mirror'>) {
    this.#roles = storage.mirror(Role);
    this.#clusterRoles = storage.mirror(ClusterRole);
    this.#bindings = storage.mirror(RoleBinding).index(bySubject);
    this.#clusterBindings = storage.mirror(ClusterRoleBinding).index(bySubject);
  }

  /** Those that hold everywhere, then those of the namespace. */
  *bindingsOf(user: User, namespace: string): Generator<Binding> {
    const subjects = [`User/${user.name}`, ...user.groups.map((group) => `Group/${group}`)];
    for (const subject of subjects) yield* this.#clusterBindings(`/${subject}`);
    if (namespace) for (const subject of subjects) yield* this.#bindings(`${namespace}/${subject}`);
  }

  /** `undefined` when there is no such role. */
  rulesOfRole({ kind, name }: RoleRef, namespace: string | undefined): PolicyRule[] | undefined {
    const role = kind === 'Role' ? this.#roles.get({ namespace, name }) : this.#clusterRoles.get(name);
    return role && (role.rules ?? []);
  }

  rulesOfBinding({ roleRef, metadata }: Binding): PolicyRule[] {
    return this.rulesOfRole(roleRef, metadata.namespace) ?? [];
  }

  rulesOf(user: User, namespace: string): PolicyRule[] {
    return [...new Set(this.bindingsOf(user, namespace))].flatMap((binding) => this.rulesOfBinding(binding));
  }
}
