import { badRequest } from '#api/errors';
import type { Pod } from '#api/types';

/** The container that a request means. It may go unnamed if the pod has only one. */
export function chosenContainer({ metadata, spec }: Pod, asked: string | null): string {
  const names = [...(spec.initContainers ?? []), ...spec.containers, ...(spec.ephemeralContainers ?? [])].map(
    ({ name }) => name,
  );
  const name = asked || (spec.containers.length === 1 ? spec.containers[0]?.name : undefined);
  if (name === undefined) {
    throw badRequest(
      `a container name must be specified for pod ${metadata.name}, choose one of: [${names.join(' ')}]`,
    );
  }
  if (!names.includes(name)) throw badRequest(`container ${name} is not valid for pod ${metadata.name}`);
  return name;
}
