import { badRequest } from '#api/errors';
import { SelfSubjectReview, TokenReview } from '#api/kinds';
import { toTime } from '#api/time';
import { defineResource } from '../registry/definition.ts';
import { toUserInfo } from './users.ts';

/** Lets another server ask whose token it has been shown. */
export const tokenReviews = defineResource(TokenReview, {
  verbs: ['create'],
  async answer(review, { api }) {
    const { token, audiences: wanted } = review.spec;
    if (!token) throw badRequest('token is required for TokenReview in authentication');
    const identity = await api.pipeline.reviewToken(token, wanted?.length ? wanted : undefined);
    const status = identity
      ? { authenticated: true, user: toUserInfo(identity.user), audiences: identity.audiences }
      : { user: {}, error: 'invalid bearer token' };
    return { ...review, status };
  },
});

/** `kubectl auth whoami`. */
export const selfSubjectReviews = defineResource(SelfSubjectReview, {
  verbs: ['create'],
  answer: (review, { request, nowMs }) => ({
    ...review,
    metadata: { creationTimestamp: toTime(nowMs) },
    status: { userInfo: toUserInfo(request.user) },
  }),
});
