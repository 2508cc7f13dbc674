// The pipeline that both doors lead into: who is it, is there room, may they, and is the object acceptable?
import type { FlagValues } from '#process/flags';
import { admissionFlags, createAdmission } from './admission/chain.ts';
import type { Apiserver } from './apiserver.ts';
import { auditFlags, createAudit } from './audit.ts';
import { authenticationFlags, createAuthentication } from './authentication/chain.ts';
import { refusal } from './authorization/attributes.ts';
import { authorizationFlags, createAuthorization } from './authorization/chain.ts';
import { seedRoles } from './authorization/defaults/seed.ts';
import { seedFlowControl } from './flow-control/defaults.ts';
import { createFlowControl, flowControlFlags } from './flow-control/gate.ts';
import type { Pipeline } from './pipeline.ts';
import type { ApiRequest } from './request.ts';

export const guardFlags = {
  ...authenticationFlags,
  ...flowControlFlags,
  ...authorizationFlags,
  ...admissionFlags,
  ...auditFlags,
};

export function createPipeline(flags: FlagValues<typeof guardFlags>, api: Apiserver): Pipeline {
  const authorization = createAuthorization(flags, api);
  const takeSeat = createFlowControl(flags, api);
  const audit = createAudit(flags, api);

  async function guard<R>(request: ApiRequest, handle: () => Promise<R>): Promise<R> {
    const seat = takeSeat(request);
    const leave = seat instanceof Promise ? await seat : seat;
    try {
      const asking = authorization.authorize(request.user, request);
      const decision = asking instanceof Promise ? await asking : asking;
      if (!decision.allowed) throw refusal(request.user, request, decision);
      const result = await handle();
      audit(request);
      return result;
    } catch (error) {
      audit(request, error);
      throw error;
    } finally {
      leave();
    }
  }

  return {
    ...createAuthentication(flags, api, authorization.authorize),
    guard,
    ...authorization,
    ...createAdmission(flags, api),
  };
}

/** Makes the roles, bindings, flow schemas and priority levels that every cluster has. */
export async function seedPolicy(api: Apiserver): Promise<void> {
  await Promise.all([seedRoles(api), seedFlowControl(api)]);
}
