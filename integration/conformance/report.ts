// Reads the JSON report of Ginkgo, the suite's test framework.

export interface Verdict {
  readonly name: string;
  /** Only `passed` is a pass. */
  readonly state: string;
  readonly seconds: number;
  /** Why it did not pass. */
  readonly detail?: string;
}

interface Spec {
  readonly ContainerHierarchyTexts: string[] | null;
  readonly LeafNodeType: string;
  readonly LeafNodeText: string;
  readonly State: string;
  /** In nanoseconds. */
  readonly RunTime: number;
  readonly Failure?: { Message: string; ForwardedPanic?: string; Location: { FileName?: string; LineNumber?: number } };
  readonly CapturedGinkgoWriterOutput?: string;
}

export type Report = readonly { readonly SpecReports: readonly Spec[] | null }[];

const specsOf = (report: Report): Spec[] => report.flatMap(({ SpecReports }) => SpecReports ?? []);
const isTest = (spec: Spec): boolean => spec.LeafNodeType === 'It';
const nameOf = (spec: Spec): string => [...(spec.ContainerHierarchyTexts ?? []), spec.LeafNodeText].join(' ');

function explain({ Failure, CapturedGinkgoWriterOutput = '' }: Spec): string {
  if (!Failure) return '';
  const { Message, ForwardedPanic = '', Location } = Failure;
  return `${Message} ${ForwardedPanic}\nat ${Location.FileName}:${Location.LineNumber}\n\n${CapturedGinkgoWriterOutput}`;
}

/** The tests that a dry run would have run. */
export const chosenTests = (report: Report): string[] =>
  specsOf(report)
    .filter((spec) => isTest(spec) && spec.State === 'passed')
    .map(nameOf)
    .sort();

/** A verdict for each of `names`, also for those that the report lacks. */
export function verdictsOf(report: Report, names: readonly string[]): Verdict[] {
  const specs = specsOf(report);
  const setUp = specs.filter((spec) => !isTest(spec)).map(explain);
  return names.map((name) => {
    const spec = specs.find((one) => isTest(one) && nameOf(one) === name);
    if (!spec) return { name, state: 'not run', seconds: 0, detail: setUp.join('') };
    const verdict = { name, state: spec.State, seconds: Math.round(spec.RunTime / 1e9) };
    return spec.State === 'passed' ? verdict : { ...verdict, detail: explain(spec) || setUp.join('') };
  });
}
