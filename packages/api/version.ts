/** The version of Kubernetes whose API is served. What follows the plus sign does not count in comparisons. */
export const KUBERNETES_VERSION = 'v1.34.3+pinnace';
