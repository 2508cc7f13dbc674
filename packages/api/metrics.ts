// metrics.k8s.io: what nodes and pods use now. `kubectl top` and the horizontal pod autoscaler read it.
import type { Kind, KubeObject } from './kind.ts';

interface Measurement extends KubeObject {
  timestamp: string;
  /** The time over which CPU use was averaged, such as `15s`. */
  window: string;
}

export interface Usage {
  cpu: string;
  memory: string;
}

export interface NodeMetrics extends Measurement {
  usage: Usage;
}

export interface PodMetrics extends Measurement {
  containers: { name: string; usage: Usage }[];
}

const METRICS = { group: 'metrics.k8s.io', version: 'v1beta1' };

export const NodeMetrics: Kind<NodeMetrics> = { ...METRICS, kind: 'NodeMetrics', resource: 'nodes', namespaced: false };
export const PodMetrics: Kind<PodMetrics> = { ...METRICS, kind: 'PodMetrics', resource: 'pods', namespaced: true };
