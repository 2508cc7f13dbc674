import { Pod } from '#api/kinds';
import { flag, type FlagValues } from '#process/flags';
import type { Apiserver } from '../../apiserver.ts';
import { CREATE_OR_UPDATE, type Hook, mutating } from '../plugin.ts';

const SECONDS_BY_TIMING = { fast: 0, upstream: 300 };

const seconds = (state: string): ReturnType<typeof flag.optionalInteger> =>
  flag.optionalInteger(
    `How long a pod stays on a node that is ${state}. Unless given, 0, or 300 with --timing upstream`,
  );

export const defaultTolerationFlags = {
  'default-not-ready-toleration-seconds': seconds('not ready'),
  'default-unreachable-toleration-seconds': seconds('unreachable'),
};

/** Says how long a pod stays on a failed node, unless the pod says so itself. */
export function defaultTolerationSeconds(
  { settings }: Apiserver,
  flags: FlagValues<typeof defaultTolerationFlags>,
): Hook[] {
  const defaults = (['not-ready', 'unreachable'] as const).map((state) => ({
    key: `node.kubernetes.io/${state}`,
    operator: 'Exists' as const,
    effect: 'NoExecute' as const,
    tolerationSeconds: flags[`default-${state}-toleration-seconds`] ?? SECONDS_BY_TIMING[settings.timing],
  }));
  return [
    mutating(Pod, CREATE_OR_UPDATE, ({ spec }) => {
      const tolerations = (spec.tolerations ??= []);
      for (const toleration of defaults) {
        const isCovered = tolerations.some(
          ({ key, effect }) => (!key || key === toleration.key) && (!effect || effect === 'NoExecute'),
        );
        if (!isCovered) tolerations.push({ ...toleration });
      }
    }),
  ];
}
