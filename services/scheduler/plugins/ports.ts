import { type HostPort, hostPorts, hostPortsClash } from '#api/host-ports';
import { fits, type SchedulerPlugin } from '../framework/plugin.ts';

const portsTaken = ["node(s) didn't have free ports for the requested pod ports"];

export const podFitsPorts: SchedulerPlugin = {
  name: 'PodFitsPorts',
  retryOn: ['node-added', 'pod-removed'],
  forPod(pod) {
    const wanted = hostPorts(pod);
    if (wanted.length === 0) return {};
    const isWanted = (used: HostPort): boolean => wanted.some((port) => hostPortsClash(port, used));
    return { filter: (node) => (node.pods.some(({ shape }) => hostPorts(shape).some(isWanted)) ? portsTaken : fits) };
  },
};
