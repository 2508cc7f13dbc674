import { Pod, ServiceAccount } from '#api/kinds';
import { isMirrorPod, podReferences } from '#api/pod-references';
import type { PodSpec, Volume } from '#api/types';
import type { Apiserver } from '../../apiserver.ts';
import { andThen, findCurrent } from '../../in-order.ts';
import type { MaybePromise } from '../../request.ts';
import { CREATE, type Hook, mutating, refuse, validating } from '../plugin.ts';

const MOUNT_PATH = '/var/run/secrets/kubernetes.io/serviceaccount';
/** Tools recognize the token's volume by this. */
const VOLUME_PREFIX = 'kube-api-access-';
const TOKEN_LIFE_SECONDS = 3607;
/** A new namespace gets its default account from the controller-manager, a moment after a script may send a pod. */
const DEFAULT_ACCOUNT_WAIT_MS = 2000;

const tokenVolume = (name: string): Volume => ({
  name,
  projected: {
    defaultMode: 0o644,
    sources: [
      { serviceAccountToken: { expirationSeconds: TOKEN_LIFE_SECONDS, path: 'token' } },
      { configMap: { name: 'kube-root-ca.crt', items: [{ key: 'ca.crt', path: 'ca.crt' }] } },
      {
        downwardAPI: {
          items: [{ path: 'namespace', fieldRef: { apiVersion: 'v1', fieldPath: 'metadata.namespace' } }],
        },
      },
    ],
  },
});

/** The Secret that the controller-manager's `--auto-token-secrets` gives an account takes the place of a projected token. */
function secretTokenVolume(name: string, { metadata, secrets }: ServiceAccount): Volume | undefined {
  const secretName = secrets?.find((secret) => secret.name?.slice(0, -5) === `${metadata.name}-token-`)?.name;
  return secretName ? { name, secret: { secretName, defaultMode: 0o644 } } : undefined;
}

function mountToken(spec: PodSpec, account: ServiceAccount): void {
  const lacking = [...(spec.initContainers ?? []), ...spec.containers].filter(
    ({ volumeMounts }) => !volumeMounts?.some(({ mountPath }) => mountPath === MOUNT_PATH),
  );
  if (lacking.length === 0) return;
  const existing = spec.volumes?.find(({ name }) => name.startsWith(VOLUME_PREFIX));
  const name = existing?.name ?? `${VOLUME_PREFIX}token`;
  if (!existing) (spec.volumes ??= []).push(secretTokenVolume(name, account) ?? tokenVolume(name));
  for (const container of lacking)
    (container.volumeMounts ??= []).push({ name, readOnly: true, mountPath: MOUNT_PATH });
}

/** Gives a pod its identity: an account that exists, that account's token as a volume, and its pull secrets. */
export function serviceAccount({ storage, clock }: Apiserver): Hook[] {
  const accounts = storage.mirror(ServiceAccount);

  function awaitDefault(namespace: string): Promise<ServiceAccount | undefined> {
    return new Promise((resolve) => {
      const stop = accounts.onChange((account) => {
        if (account?.metadata.name === 'default' && account.metadata.namespace === namespace) resolve(account);
      });
      clock.after(DEFAULT_ACCOUNT_WAIT_MS, () => {
        stop();
        resolve(undefined);
      });
    });
  }

  function find(namespace: string, name: string): MaybePromise<ServiceAccount | undefined> {
    const get = (): ServiceAccount | undefined => accounts.get({ namespace, name });
    return name === 'default' ? (get() ?? awaitDefault(namespace)) : findCurrent(storage, get);
  }

  return [
    mutating(Pod, CREATE, (pod, admission) => {
      // A mirror pod only reports a static pod, which runs already and cannot be changed from here.
      if (isMirrorPod(pod)) return;
      const { spec } = pod;
      const { namespace } = admission.request;
      const name = (spec.serviceAccountName ||= 'default');
      spec.serviceAccount = name;
      return andThen(find(namespace, name), (account) => {
        if (!account) {
          throw refuse(
            admission,
            `error looking up service account ${namespace}/${name}: serviceaccount "${name}" not found`,
          );
        }
        if (spec.automountServiceAccountToken ?? account.automountServiceAccountToken ?? true)
          mountToken(spec, account);
        if (!spec.imagePullSecrets?.length && account.imagePullSecrets?.length) {
          spec.imagePullSecrets = structuredClone(account.imagePullSecrets);
        }
      });
    }),
    validating(Pod, CREATE, (pod, admission) => {
      if (!isMirrorPod(pod)) return;
      const { serviceAccounts, secrets } = podReferences(pod);
      if (serviceAccounts.length > 0) throw refuse(admission, 'a mirror pod may not reference service accounts');
      if (secrets.length > 0) throw refuse(admission, 'a mirror pod may not reference secrets');
    }),
  ];
}
