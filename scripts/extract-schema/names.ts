/** Of types that share a name, the plain name goes to a kind before a nested type, and then to the first of these. */
const PREFERRED = ['.core.', '.rbac.', '.autoscaling.v2.', '.admissionregistration.'];

const shortName = (id: string): string => id.slice(id.lastIndexOf('.') + 1);
const capitalized = (word: string): string => word.charAt(0).toUpperCase() + word.slice(1);

/** Gives each OpenAPI id a short name of its own, such as `Event` and `EventsEvent`. */
export function nameTypes(ids: string[], isKind: (id: string) => boolean): Map<string, string> {
  const rank = (id: string): number => {
    const position = PREFERRED.findIndex((part) => id.includes(part));
    return (position < 0 ? PREFERRED.length : position) + (isKind(id) ? 0 : PREFERRED.length + 1);
  };
  const names = new Map<string, string>();
  for (const id of ids) {
    const [winner = id] = ids.filter((other) => shortName(other) === shortName(id)).sort((a, b) => rank(a) - rank(b));
    const [group = '', version = ''] = id.split('.').slice(-3);
    const prefix = capitalized(group) + (winner.includes(`.${group}.`) ? capitalized(version) : '');
    names.set(id, (winner === id ? '' : prefix) + shortName(id));
  }
  return names;
}
