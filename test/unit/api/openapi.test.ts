import { expect, test } from 'vitest';
import { apiDescription, replyProblems } from '../../support/reply-schemas.ts';

const operations = Object.entries(apiDescription.paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, { responses }]) => ({ name: `${method} ${path}`, responses })),
);

test('every operation gives the schema of each of its replies, apart from redirects', () => {
  const undescribed = operations.flatMap(({ name, responses }) =>
    Object.entries(responses).flatMap(([status, { content = {} }]) =>
      status === '303' || Object.values(content).some(({ schema = {} }) => Object.keys(schema).length > 0)
        ? []
        : `${name} ${status}`,
    ),
  );
  expect(operations.length).toBeGreaterThan(50);
  expect(undescribed).toEqual([]);
});

test('the types that replies share are named components', () => {
  expect(Object.keys(apiDescription.components.schemas)).toEqual(
    expect.arrayContaining(['ErrorReply', 'AlertView', 'RoundView', 'Case', 'Message', 'TranscriptEntry']),
  );
});

test.for([
  [200, { deleted: 1 }, undefined],
  [200, { deleted: '1' }, '/deleted must be number'],
  [200, {}, "must have required property 'deleted'"],
  [200, { deleted: 1, secret: 'x' }, '"additionalProperty":"secret"'],
  [404, { error: 'No.' }, undefined],
  [404, { deleted: 1 }, "must have required property 'error'"],
  [302, {}, 'this status is not described'],
] as const)('the check of real replies, given a %i with %j', ([status, body, problem]) => {
  const expected = problem ? [problem] : [];
  expect(replyProblems('POST', '/api/traffic/delete', status, body)).toEqual(
    expected.map((text) => expect.stringContaining(text)),
  );
});
