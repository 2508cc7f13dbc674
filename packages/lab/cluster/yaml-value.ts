import { isAlias, isMap, isScalar, isSeq, LineCounter, type Document, type Node, parseDocument } from 'yaml';
import { parseDurationMs } from '#process/duration';
import { UserError } from '#process/errors';

interface Source {
  readonly file: string;
  readonly lines: LineCounter;
  readonly document: Document;
}

/** A value in a file that the user wrote. It is read by saying what it should be, and a mistake names its line. */
export class YamlValue {
  readonly #source: Source;
  readonly #node: unknown;
  readonly #offset: number;
  readonly #name: string;

  static parse(file: string, text: string): YamlValue {
    const lines = new LineCounter();
    const document = parseDocument(text, { lineCounter: lines, prettyErrors: false });
    const [error] = document.errors;
    if (error) throw new UserError(`${file}:${lines.linePos(error.pos[0]).line}: ${error.message}`);
    return new YamlValue({ file, lines, document }, document.contents, 'the file');
  }

  private constructor(source: Source, node: unknown, name: string) {
    this.#source = source;
    this.#node = isAlias(node) ? node.resolve(source.document) : node;
    this.#offset = (node as Node | null)?.range?.[0] ?? 0;
    this.#name = name;
  }

  get isList(): boolean {
    return isSeq(this.#node);
  }

  get isMapping(): boolean {
    return isMap(this.#node);
  }

  fail(problem: string): never {
    throw new UserError(`${this.#source.file}:${this.#source.lines.linePos(this.#offset).line}: ${problem}`);
  }

  /** Passes on a refusal by `check` with this value's line. */
  checked<T>(check: () => T): T {
    try {
      return check();
    } catch (error) {
      if (error instanceof UserError && !error.message.startsWith(`${this.#source.file}:`)) this.fail(error.message);
      throw error;
    }
  }

  /** As it was written, so that the label `1.10` does not become `1.1`. */
  text(): string {
    if (!isScalar(this.#node) || this.#node.value === null) this.fail(`${this.#name} must be a single value`);
    return this.#node.source ?? '';
  }

  parsed<T>(expected: string, parse: (text: string) => T | undefined): T {
    return parse(this.text()) ?? this.fail(`${this.#name} must be ${expected}, not "${this.text()}"`);
  }

  choice<T extends string>(choices: readonly T[]): T {
    return this.parsed(choices.join(' or '), (text) => choices.find((choice) => choice === text));
  }

  boolean(): boolean {
    return this.choice(['true', 'false']) === 'true';
  }

  wholeNumber(min: number, max: number): number {
    return this.parsed(`a whole number from ${min} to ${max}`, (text) =>
      /^\d+$/.test(text) && Number(text) >= min && Number(text) <= max ? Number(text) : undefined,
    );
  }

  durationMs(): number {
    return this.parsed('a duration such as 5s', parseDurationMs);
  }

  list(): YamlValue[] {
    if (!isSeq(this.#node)) this.fail(`${this.#name} must be a list`);
    return this.#node.items.map((item) => new YamlValue(this.#source, item, `an item of ${this.#name}`));
  }

  /** Each key as a value too, as it has a line of its own. */
  entries(): [YamlValue, YamlValue][] {
    if (!isMap(this.#node)) this.fail(`${this.#name} must be a mapping of names to values`);
    return this.#node.items.map((pair) => {
      const key = new YamlValue(this.#source, pair.key, 'a key');
      return [key, new YamlValue(this.#source, pair.value, key.text())];
    });
  }

  fields<Name extends string>(names: readonly Name[]): Partial<Record<Name, YamlValue>> {
    const entries = this.entries().map(([key, value]) => {
      const name = names.find((known) => known === key.text());
      return [name ?? key.fail(`"${key.text()}" is not one of ${names.join(', ')}`), value];
    });
    return Object.fromEntries(entries) as Partial<Record<Name, YamlValue>>;
  }
}
