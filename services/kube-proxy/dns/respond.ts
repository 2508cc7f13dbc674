import {
  type Answer,
  AUTHORITATIVE_ANSWER,
  decode,
  type DecodedPacket,
  encode,
  type Question,
  RECURSION_AVAILABLE,
  RECURSION_DESIRED,
  TRUNCATED_RESPONSE,
} from 'dns-packet';
import type { Protocol } from '../node-network.ts';
import type { Zone } from './zone.ts';

const CODES = { noError: 0, formatError: 1, serverFailure: 2, noSuchName: 3, notImplemented: 4 };
const CODE_BITS = 0xf;
const OPCODE_BITS = 0x7800;
const PLAIN_UDP_BYTES = 512;
/** The most that crosses any path in one piece. */
const MAX_UDP_BYTES = 1232;
const MAX_TCP_BYTES = 65_535;
const MAX_ALIAS_HOPS = 8;

/** Asks the node's own resolvers. Undefined when none answers. */
export type Forward = (query: Buffer, protocol: Protocol) => Promise<Buffer | undefined>;

interface Resolution {
  readonly code: number;
  readonly answers: readonly Answer[];
}

function tryDecode(message: Buffer | undefined): DecodedPacket | undefined {
  try {
    return message && decode(message);
  } catch {
    return undefined;
  }
}

/** Answers DNS messages: from the zone for the cluster's names, and by forwarding for the rest. */
export class Responder {
  readonly #zone: Zone;
  readonly #forward: Forward;

  constructor(zone: Zone, forward: Forward) {
    this.#zone = zone;
    this.#forward = forward;
  }

  /** Undefined for a message that is not a query, since answering could start an endless exchange. */
  async respond(message: Buffer, protocol: Protocol): Promise<Buffer | undefined> {
    const query = tryDecode(message);
    if (query?.type !== 'query') return undefined;
    const fail = (code: number): Buffer => this.#encode(query, protocol, { code, answers: [] });
    const [question, another] = query.questions ?? [];
    if ((query.flags ?? 0) & OPCODE_BITS) return fail(CODES.notImplemented);
    if (!question || another) return fail(CODES.formatError);
    const found = this.#zone.lookUp(question.name.toLowerCase());
    if (found === 'foreign') return (await this.#forward(message, protocol)) ?? fail(CODES.serverFailure);
    return this.#encode(query, protocol, await this.#resolve(question, found, query.id, 0));
  }

  async #resolve(
    question: Question,
    found: Answer[] | 'unknown',
    id: number | undefined,
    hops: number,
  ): Promise<Resolution> {
    if (found === 'unknown') return { code: CODES.noSuchName, answers: [] };
    const [first] = found;
    if (first?.type !== 'CNAME' || question.type === 'CNAME') {
      return { code: CODES.noError, answers: found.filter(({ type }) => type === question.type) };
    }
    // A pod's resolver does not follow an alias itself.
    if (hops === MAX_ALIAS_HOPS) return { code: CODES.serverFailure, answers: [] };
    const next = { ...question, name: first.data };
    const target = this.#zone.lookUp(next.name);
    const rest =
      target === 'foreign' ? await this.#askOutside(next, id) : await this.#resolve(next, target, id, hops + 1);
    return { code: rest.code, answers: [first, ...rest.answers] };
  }

  /** With no word from outside, the alias alone is the answer. */
  async #askOutside(question: Question, id: number | undefined): Promise<Resolution> {
    const query = encode({ type: 'query', id, flags: RECURSION_DESIRED, questions: [question] });
    const reply = tryDecode(await this.#forward(query, 'UDP'));
    return { code: (reply?.flags ?? 0) & CODE_BITS, answers: reply?.answers ?? [] };
  }

  #encode(
    { id, flags = 0, questions, additionals }: DecodedPacket,
    protocol: Protocol,
    { code, answers }: Resolution,
  ): Buffer {
    const extension = additionals?.find((record) => record.type === 'OPT');
    const udpBytes = Math.min(Math.max(extension?.udpPayloadSize ?? 0, PLAIN_UDP_BYTES), MAX_UDP_BYTES);
    const isNegative = answers.length === 0 && (code === CODES.noError || code === CODES.noSuchName);
    const replyFlags = (flags & (RECURSION_DESIRED | OPCODE_BITS)) | RECURSION_AVAILABLE | AUTHORITATIVE_ANSWER | code;
    for (let count = answers.length; ; count >>= 1) {
      const reply = encode({
        type: 'response',
        id,
        flags: replyFlags | (count < answers.length ? TRUNCATED_RESPONSE : 0),
        questions,
        answers: answers.slice(0, count),
        authorities: isNegative ? [this.#zone.authority] : [],
        additionals: extension ? [{ ...extension, udpPayloadSize: MAX_UDP_BYTES, options: [] }] : [],
      });
      if (count === 0 || reply.length <= (protocol === 'TCP' ? MAX_TCP_BYTES : udpBytes)) return reply;
    }
  }
}
