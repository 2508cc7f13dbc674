// Where Pinnace answers differently on purpose. docs/compatibility.md says the same for users.

/** Each pattern is matched against `REQUEST: DIFFERENCE`. */
const DELIBERATE: Record<string, RegExp[]> = {
  'Upstream fails on bad input that Pinnace refuses': [/: ours 422 .*, upstream (?:500|hung up)/],
  "Upstream's dry run neither checks nor draws a node port": [
    /^\w+ Service\/balanced spec\.(?:ports\[0\]\.nodePort|healthCheckNodePort) /,
  ],
  'Items that repeat or lack their key are owned differently': [
    /(?: repeated|\] = \{\}|\]\.name removed): \.body\.metadata\.managedFields/,
  ],
  'Fields that nobody sent are owned differently': [
    /DaemonSet.*: \.body\.metadata\.managedFields.*(?:f:metadata|f:annotations)/,
    /\.f:(?:sources|topologyKeys|currentMetrics|targetCPUUtilizationPercentage|minReadySeconds): /,
    /^update \S+ (?:rules|ports|spec\.devices) removed: \.body\.metadata\.managedFields/,
    /^status Pod\/plain .*managedFields.*f:observedGeneration/,
  ],
  'A signing request has managedFields, and a review has none': [
    /(?:CertificateSigningRequest|certificatesigningrequests).*\.managedFields: .*, upstream undefined$/,
    /accessreviews .*\.managedFields: ours undefined/,
  ],
  'A ReplicationController states a minReadySeconds of 0': [
    /ReplicationController.*minReadySeconds: ours 0, upstream undefined/,
  ],
  'A CustomResourceDefinition is established by the write that creates it': [
    /^create CustomResourceDefinition.*: \.body\.status\.(?:conditions|acceptedNames)/,
  ],
  'An owner that is listed twice is refused': [/ownerReferences repeated: ours 422/],
  "An empty `resources` on a pod does not hide its containers'": [/Pod\/settings spec\.resources.*qosClass/],
  "A Job's status is checked for less": [
    /^status Job\/\w+ status(?: removed| = \{\}|\.(?:active|ready|startTime|completionTime|conditions))/,
  ],
  'Device selectors are not compiled': [/DeviceClass\/gpu spec\.selectors\[0\]\.cel/],
  'Nothing would remove the finalizer of a VolumeAttributesClass': [/vac-protection/],
  "Upstream's table of IPAddresses has a cell with no column": [/^store IPAddress.*cells\.2/],
  "Upstream swaps the paths of a webhook's missing service name and namespace": [
    /clientConfig\.service\.name(?:space)? removed: \.causes/,
  ],
  'There are fewer warnings': [
    /(?:projected\.sources.*|preference\.matchExpressions.*|revisionHistoryLimit = -1): \.warns/,
  ],
  'Both refuse, and one of them names a further cause': [
    /appArmorProfile\.type .*: \.causes/,
    /^update PersistentVolume\/local spec\.nodeAffinity.*key .*: \.causes/,
    /^update PersistentVolumeClaim\/disk spec\.resources(?:\.requests)? .*: \.causes/,
    /^update Service\/balanced .*: \.causes.*healthCheckNodePort/,
    /ClusterRole\/prober aggregationRule.*matchLabels.*: \.causes/,
    /DaemonSet\/agent spec(?:\.selector\S*)? .*: \.causes/,
    /^update ControllerRevision\/db-1 data removed: \.causes/,
    /Job\/\w+ (?:bad name|metadata\S* .*|spec .*|spec\.completionMode = .*): \.causes/,
    /^create PriorityLevelConfiguration\/batch spec(?:\S*\.type)? .*: \.causes/,
    /^create FlowSchema\/batch spec\.rules\[0\]\.subjects.*: \.causes/,
    /^create CustomResourceDefinition\/\S+ spec\.versions.*: \.causes/,
    /subjectaccessreviews \{"spec":\{\}\}: \.causes/,
  ],
};

export const isDeliberate = (line: string): boolean =>
  Object.values(DELIBERATE)
    .flat()
    .some((pattern) => pattern.test(line));
