import { UserError } from '#process/errors';
import { flag, type FlagValues } from '#process/flags';
import type { Apiserver } from '../apiserver.ts';
import { APISERVER } from '../authentication/users.ts';
import { noEscalation } from '../authorization/rbac/no-escalation.ts';
import { firstAnswer } from '../in-order.ts';
import type { AdmissionRequest, Pipeline } from '../pipeline.ts';
import type { MaybePromise } from '../request.ts';
import { configurationFlags } from './configuration.ts';
import { validatingAdmissionPolicy } from './dynamic/policies.ts';
import { mutatingAdmissionWebhook, validatingAdmissionWebhook } from './dynamic/webhooks.ts';
import type { Hook, Stage } from './plugin.ts';
import { alwaysAdmit, alwaysDeny } from './plugins/always.ts';
import { alwaysPullImages } from './plugins/always-pull-images.ts';
import { certificateApproval, certificateSigning, certificateSubjectRestriction } from './plugins/certificates.ts';
import { defaultIngressClass, defaultStorageClass } from './plugins/default-classes.ts';
import { defaultTolerationFlags, defaultTolerationSeconds } from './plugins/default-toleration-seconds.ts';
import { denyEscalatingExec } from './plugins/deny-escalating-exec.ts';
import { eventRateLimit } from './plugins/event-rate-limit.ts';
import { imagePolicyWebhook } from './plugins/image-policy-webhook.ts';
import { initialResources, initialResourcesFlags } from './plugins/initial-resources.ts';
import { limitRanger } from './plugins/limit-ranger.ts';
import { namespaceLifecycle } from './plugins/namespace-lifecycle.ts';
import { nodeRestriction } from './plugins/node-restriction.ts';
import { persistentVolumeClaimResize } from './plugins/persistent-volume-claim-resize.ts';
import { priority } from './plugins/priority.ts';
import { resourceQuota } from './plugins/resource-quota.ts';
import { runtimeClass } from './plugins/runtime-class.ts';
import { securityContextDeny } from './plugins/security-context-deny.ts';
import { serviceAccount } from './plugins/service-account.ts';
import { storageObjectInUseProtection } from './plugins/storage-object-in-use-protection.ts';
import { taintNodesByCondition } from './plugins/taint-nodes-by-condition.ts';
import { podSecurity } from './pod-security/plugin.ts';
import { podSecurityPolicy } from './pod-security-policy/plugin.ts';

export const admissionFlags = {
  'enable-admission-plugins': flag.list([], 'Admission plugins to run besides the default ones'),
  'disable-admission-plugins': flag.list([], 'Default admission plugins not to run'),
  'admission-control': flag.list([], 'The only admission plugins to run, in place of the default ones'),
  ...configurationFlags,
  ...defaultTolerationFlags,
  ...initialResourcesFlags,
};

type Flags = FlagValues<typeof admissionFlags>;

/** `mutateAgain` runs the mutating hooks of the plugins before this one. */
type Plugin = (api: Apiserver, flags: Flags, mutateAgain: Stage) => Hook[];

/** They run in this order, whatever the order in the flags. */
const PLUGINS: [name: string, byDefault: 'on' | 'off', create: Plugin][] = [
  ['AlwaysAdmit', 'off', alwaysAdmit],
  ['NamespaceLifecycle', 'on', namespaceLifecycle],
  ['SecurityContextDeny', 'off', securityContextDeny],
  ['InitialResources', 'off', initialResources],
  ['LimitRanger', 'on', limitRanger],
  ['ServiceAccount', 'on', serviceAccount],
  ['NodeRestriction', 'on', nodeRestriction],
  ['TaintNodesByCondition', 'on', taintNodesByCondition],
  ['AlwaysPullImages', 'off', alwaysPullImages],
  ['ImagePolicyWebhook', 'off', imagePolicyWebhook],
  ['PodSecurity', 'on', podSecurity],
  ['PodSecurityPolicy', 'off', podSecurityPolicy],
  ['Priority', 'on', priority],
  ['DefaultTolerationSeconds', 'on', defaultTolerationSeconds],
  ['EventRateLimit', 'off', eventRateLimit],
  ['DenyEscalatingExec', 'off', denyEscalatingExec],
  ['DefaultStorageClass', 'on', defaultStorageClass],
  ['StorageObjectInUseProtection', 'on', storageObjectInUseProtection],
  ['PersistentVolumeClaimResize', 'on', persistentVolumeClaimResize],
  ['RuntimeClass', 'on', runtimeClass],
  ['CertificateApproval', 'on', certificateApproval],
  ['CertificateSigning', 'on', certificateSigning],
  ['CertificateSubjectRestriction', 'on', certificateSubjectRestriction],
  ['DefaultIngressClass', 'on', defaultIngressClass],
  ['MutatingAdmissionWebhook', 'on', mutatingAdmissionWebhook],
  ['ValidatingAdmissionPolicy', 'on', validatingAdmissionPolicy],
  ['ValidatingAdmissionWebhook', 'on', validatingAdmissionWebhook],
  ['ResourceQuota', 'on', resourceQuota],
  ['AlwaysDeny', 'off', alwaysDeny],
];

function chosenPlugins(flags: Flags): typeof PLUGINS {
  const {
    'enable-admission-plugins': enabled,
    'disable-admission-plugins': disabled,
    'admission-control': only,
  } = flags;
  const known = PLUGINS.map(([name]) => name);
  const unknown = [...enabled, ...disabled, ...only].find((name) => !known.includes(name));
  if (unknown) throw new UserError(`there is no admission plugin "${unknown}". There are ${known.join(', ')}`);
  const torn = disabled.find((name) => enabled.includes(name) || only.includes(name));
  if (torn) throw new UserError(`the admission plugin ${torn} is both enabled and disabled`);
  return PLUGINS.filter(([name, byDefault]) => {
    const isDefault = only.length > 0 ? only.includes(name) : byDefault === 'on';
    return enabled.includes(name) || (isDefault && !disabled.includes(name));
  });
}

function runHooks(hooks: readonly Hook[], admission: AdmissionRequest): MaybePromise<void> {
  // A failing webhook or a full quota must not keep the apiserver from starting.
  if (admission.request.user === APISERVER) return undefined;
  return firstAnswer(hooks, ({ applies, run }) => {
    if (applies && !applies(admission)) return undefined;
    const running = run(admission);
    return running instanceof Promise ? running.then(() => undefined) : undefined;
  });
}

/** Is this object acceptable? Every plugin may change it, and then every plugin must agree. */
export function createAdmission(flags: Flags, api: Apiserver): Pick<Pipeline, 'mutate' | 'validate'> {
  const mutators: Hook[] = [];
  const validators = noEscalation(api);
  for (const [, , create] of chosenPlugins(flags)) {
    const earlier = [...mutators];
    for (const hook of create(api, flags, (admission) => runHooks(earlier, admission))) {
      (hook.stage === 'mutate' ? mutators : validators).push(hook);
    }
  }
  return {
    mutate: (admission) => runHooks(mutators, admission),
    validate: (admission) => runHooks(validators, admission),
  };
}
