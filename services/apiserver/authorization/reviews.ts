import { badRequest, invalid } from '#api/errors';
import { fieldError } from '#api/field-error';
import {
  LocalSubjectAccessReview,
  SelfSubjectAccessReview,
  SelfSubjectRulesReview,
  SubjectAccessReview,
} from '#api/kinds';
import type { SubjectAccessReviewSpec } from '#api/types';
import { fromUserInfo } from '../authentication/users.ts';
import { defineResource, type RequestContext } from '../registry/definition.ts';
import type { Attributes, User } from '../request.ts';
import { attributes } from './attributes.ts';

interface AccessReview {
  readonly kind: string;
  readonly spec: SubjectAccessReviewSpec;
}

const malformed = ({ kind }: AccessReview, path: string, why: string): Error =>
  invalid({ group: SubjectAccessReview.group, kind }, '', [fieldError.invalid(path, undefined, why)]);

function questionOf(review: AccessReview): Attributes {
  const { resourceAttributes, nonResourceAttributes } = review.spec;
  if (nonResourceAttributes && !resourceAttributes) return attributes(nonResourceAttributes);
  if (nonResourceAttributes || !resourceAttributes) {
    const why = 'exactly one of nonResourceAttributes or resourceAttributes must be specified';
    throw malformed(review, 'spec.resourceAttributes', why);
  }
  const options = new URLSearchParams({ fieldSelector: resourceAttributes.fieldSelector?.rawSelector ?? '' });
  // An empty resource would read as a question about a path.
  return attributes({ ...resourceAttributes, resource: resourceAttributes.resource || '*', options });
}

function subjectOf(review: AccessReview): User {
  const { user, groups } = review.spec;
  if (!user && !groups?.length) throw malformed(review, 'spec.user', 'at least one of user or group must be specified');
  return fromUserInfo({ ...review.spec, username: user });
}

async function decide(review: AccessReview, user: User, { api }: RequestContext): Promise<object> {
  return { ...review, status: await api.pipeline.authorize(user, questionOf(review)) };
}

/** Lets another server leave its authorization to this one. */
export const subjectAccessReviews = defineResource(SubjectAccessReview, {
  verbs: ['create'],
  answer: (review, context) => decide(review, subjectOf(review), context),
});

/** The same, for a caller who may ask only about one namespace. */
export const localSubjectAccessReviews = defineResource(LocalSubjectAccessReview, {
  verbs: ['create'],
  answer(review, context) {
    if (review.spec.resourceAttributes?.namespace !== context.request.namespace) {
      throw malformed(review, 'spec.resourceAttributes.namespace', 'must match metadata.namespace');
    }
    return decide(review, subjectOf(review), context);
  },
});

/** `kubectl auth can-i`. */
export const selfSubjectAccessReviews = defineResource(SelfSubjectAccessReview, {
  verbs: ['create'],
  answer: (review, context) => decide(review, context.request.user, context),
});

/** `kubectl auth can-i --list`. */
export const selfSubjectRulesReviews = defineResource(SelfSubjectRulesReview, {
  verbs: ['create'],
  answer(review, { api, request }) {
    if (!review.spec.namespace) throw badRequest('no namespace on request');
    const { rules, incomplete } = api.pipeline.rulesOf(request.user, review.spec.namespace);
    const resourceRules = rules.filter((rule) => rule.resources?.length);
    const nonResourceRules = rules.filter((rule) => rule.nonResourceURLs?.length);
    return { ...review, status: { resourceRules, nonResourceRules, incomplete } };
  },
});
