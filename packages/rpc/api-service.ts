import { pinnace } from '#rpc/generated/api';
import { defineMethod } from './service.ts';

export const DEFAULT_GRPC_PORT = 6444;
/** Every apiserver's certificate has this name. */
export const APISERVER_NAME = 'kubernetes';

export const apiService = {
  calls: defineMethod('/pinnace.Api/Calls', 'two-way', pinnace.CallFrame, pinnace.ReplyFrame),
  watch: defineMethod('/pinnace.Api/Watch', 'server-stream', pinnace.Call, pinnace.WatchFrame),
};
