import { readFileSync } from 'node:fs';
import { inflateRawSync } from 'node:zlib';
import protobuf from 'protobufjs';

export interface ProtoField {
  name: string;
  number: number;
  typeName?: string;
  options?: { nullable?: boolean };
}

interface ProtoFile {
  package: string;
  messages?: { name: string; fields?: ProtoField[] }[];
}

const GZIP_HEADER = Buffer.from('1f8b08000000000002ff', 'hex');

/** The parts of protobuf's own descriptor format that matter here, and the option by which Go marks its pointers. */
const fileDescriptor = protobuf
  .parse(
    `syntax = "proto2";
    message File { optional string package = 2; repeated Message messages = 4; }
    message Message { optional string name = 1; repeated Field fields = 2; }
    message Field { optional string name = 1; optional int32 number = 3; optional string type_name = 6; optional Options options = 8; }
    message Options { optional bool nullable = 65001; }`,
  )
  .root.lookupType('File');

/** Turns `.k8s.io.api.core.v1.Pod` into `io.k8s.api.core.v1.Pod`. */
export function openApiIdOf(protoName: string): string {
  return protoName.replace(/^\.?k8s\.io/, 'io.k8s').replaceAll('_', '-');
}

/** Reads the gzipped protobuf descriptors that a kube-apiserver program embeds. The keys are OpenAPI ids. */
export function readMessages(programPath: string): Map<string, ProtoField[]> {
  const program = readFileSync(programPath);
  const messages = new Map<string, ProtoField[]>();
  for (let at = program.indexOf(GZIP_HEADER); at >= 0; at = program.indexOf(GZIP_HEADER, at + 1)) {
    const bytes = inflateRawSync(program.subarray(at + GZIP_HEADER.length));
    const file = fileDescriptor.decode(bytes).toJSON() as ProtoFile;
    for (const { name, fields = [] } of file.messages ?? []) {
      messages.set(openApiIdOf(`${file.package}.${name}`), fields);
    }
  }
  return messages;
}
