/** What a kubelet serves at /stats/summary, and what the metrics API is made from. */
export interface StatsSummary {
  readonly node: ResourceStats & {
    readonly nodeName: string;
    readonly fs: { readonly availableBytes: number; readonly capacityBytes: number };
  };
  readonly pods: readonly PodStats[];
}

export interface PodStats extends ResourceStats {
  readonly podRef: { readonly name: string; readonly namespace: string; readonly uid: string };
  readonly containers: readonly (ResourceStats & { readonly name: string })[];
}

export interface ResourceStats {
  readonly cpu: {
    readonly time: string;
    /** The rate over `windowSeconds`. It is absent until there are two samples. */
    readonly usageNanoCores?: number;
    readonly windowSeconds?: number;
    readonly usageCoreNanoSeconds: number;
  };
  readonly memory: { readonly time: string; readonly workingSetBytes: number };
}
