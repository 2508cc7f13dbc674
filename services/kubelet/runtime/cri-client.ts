import { Client, credentials, type ServiceError, status } from '@grpc/grpc-js';
import type { Clock } from '#process/clock';
import { runtime } from '#rpc/generated/cri';
import { type Codec, defineMethod } from '#rpc/service';

const { v1 } = runtime;

const CALL_LIMIT_MS = 120_000;
const MAX_REPLY_BYTES = 64 * 2 ** 20;

export interface CriSettings {
  readonly limitMs?: number;
  readonly signal?: AbortSignal;
}

/** The runtime's refusal, in its own words. */
export class CriError extends Error {
  readonly code: status;

  constructor({ code, details }: ServiceError) {
    super(code === status.UNAVAILABLE ? `the container runtime is down: ${details}` : details);
    this.code = code;
  }
}

export async function unlessGone<T>(call: Promise<T>): Promise<T | undefined> {
  try {
    return await call;
  } catch (error) {
    if (error instanceof CriError && error.code === status.NOT_FOUND) return undefined;
    throw error;
  }
}

/** The calls of `proto/cri.proto`, on containerd's socket. */
export class CriClient {
  readonly channel: Client;
  readonly #clock: Clock;

  constructor(endpoint: string, clock: Clock) {
    this.#clock = clock;
    // No keepalive: containerd hangs up on clients that ping.
    this.channel = new Client(endpoint, credentials.createInsecure(), {
      'grpc.initial_reconnect_backoff_ms': 20,
      'grpc.max_reconnect_backoff_ms': 100,
      'grpc.max_receive_message_length': MAX_REPLY_BYTES,
      'grpc.enable_http_proxy': 0,
      'grpc.enable_retries': 0,
      'grpc.enable_channelz': 0,
    });
  }

  readonly version = this.#method('RuntimeService/Version', v1.Empty, v1.VersionResponse);
  readonly status = this.#method('RuntimeService/Status', v1.StatusRequest, v1.StatusResponse);
  readonly runSandbox = this.#method('RuntimeService/RunPodSandbox', v1.RunPodSandboxRequest, v1.Id);
  readonly stopSandbox = this.#method('RuntimeService/StopPodSandbox', v1.Id, v1.Empty);
  readonly removeSandbox = this.#method('RuntimeService/RemovePodSandbox', v1.Id, v1.Empty);
  readonly sandboxStatus = this.#method('RuntimeService/PodSandboxStatus', v1.Id, v1.PodSandboxStatusResponse);
  readonly listSandboxes = this.#method(
    'RuntimeService/ListPodSandbox',
    v1.ListPodSandboxRequest,
    v1.ListPodSandboxResponse,
  );
  readonly createContainer = this.#method('RuntimeService/CreateContainer', v1.CreateContainerRequest, v1.Id);
  readonly startContainer = this.#method('RuntimeService/StartContainer', v1.Id, v1.Empty);
  readonly stopContainer = this.#method('RuntimeService/StopContainer', v1.StopContainerRequest, v1.Empty);
  readonly removeContainer = this.#method('RuntimeService/RemoveContainer', v1.Id, v1.Empty);
  readonly containerStatus = this.#method('RuntimeService/ContainerStatus', v1.Id, v1.ContainerStatusResponse);
  readonly listContainers = this.#method(
    'RuntimeService/ListContainers',
    v1.ListContainersRequest,
    v1.ListContainersResponse,
  );
  readonly resize = this.#method(
    'RuntimeService/UpdateContainerResources',
    v1.UpdateContainerResourcesRequest,
    v1.Empty,
  );
  readonly reopenLog = this.#method('RuntimeService/ReopenContainerLog', v1.Id, v1.Empty);
  readonly listStats = this.#method('RuntimeService/ListContainerStats', v1.Empty, v1.ListContainerStatsResponse);
  readonly execSync = this.#method('RuntimeService/ExecSync', v1.ExecSyncRequest, v1.ExecSyncResponse);
  readonly exec = this.#method('RuntimeService/Exec', v1.ExecRequest, v1.StreamUrl);
  readonly attach = this.#method('RuntimeService/Attach', v1.AttachRequest, v1.StreamUrl);
  readonly portForward = this.#method('RuntimeService/PortForward', v1.Id, v1.StreamUrl);
  readonly listImages = this.#method('ImageService/ListImages', v1.Empty, v1.ListImagesResponse);
  readonly imageStatus = this.#method('ImageService/ImageStatus', v1.ImageRequest, v1.ImageStatusResponse);
  readonly pullImage = this.#method('ImageService/PullImage', v1.PullImageRequest, v1.Id);
  readonly removeImage = this.#method('ImageService/RemoveImage', v1.ImageRequest, v1.Empty);

  #method<Request, Reply>(
    name: string,
    requestCodec: Codec<Request, unknown>,
    replyCodec: Codec<never, Reply>,
  ): (request: Request, settings?: CriSettings) => Promise<Reply> {
    const method = defineMethod(`/runtime.v1.${name}`, 'unary', requestCodec, replyCodec);
    return (request, { limitMs = CALL_LIMIT_MS, signal } = {}) =>
      new Promise((resolve, reject) => {
        signal?.throwIfAborted();
        const { path, requestSerialize, responseDeserialize } = method;
        const options = { deadline: this.#clock.nowMs() + limitMs };
        const cancel = (): void => call.cancel();
        const call = this.channel.makeUnaryRequest(
          path,
          requestSerialize,
          responseDeserialize,
          request,
          options,
          (error, reply) => {
            signal?.removeEventListener('abort', cancel);
            if (error) reject(new CriError(error));
            else resolve(reply as Reply);
          },
        );
        signal?.addEventListener('abort', cancel);
      });
  }
}
