const STAGES = ['', 'beta', 'alpha'];

function rankOf(version: string): number[] {
  const [, major, stage = '', minor = 0] = /^v(\d+)(?:(alpha|beta)(\d+))?$/.exec(version) ?? [];
  return major === undefined ? [STAGES.length, 0, 0] : [STAGES.indexOf(stage), -Number(major), -Number(minor)];
}

/** The preferred version first: v2, v1, v1beta2, v1beta1, v1alpha1, and then the others by the alphabet. */
export function compareVersions(one: string, other: string): number {
  const otherRank = rankOf(other);
  const differences = rankOf(one).map((part, index) => part - (otherRank[index] ?? 0));
  return differences.find((difference) => difference !== 0) ?? Number(one > other) - Number(one < other);
}
