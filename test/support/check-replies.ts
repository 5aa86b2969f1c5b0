import { response } from 'express';
import { afterAll, afterEach, beforeAll, expect } from 'vitest';
import { replyProblems } from './reply-schemas.ts';

// A setup file. It checks every JSON reply of an API that runs in the test's process against the OpenAPI document.

const problems = new Set<string>();
const sendJson = Object.getOwnPropertyDescriptors(response).json.value as typeof response.json;

function expectNoProblems() {
  const found = [...problems];
  problems.clear();
  expect(found, 'Replies that do not fit the OpenAPI document').toEqual([]);
}

beforeAll(() => {
  response.json = function (body) {
    const { method, route } = this.req;
    for (const problem of replyProblems(method, String(route?.path), this.statusCode, body)) problems.add(problem);
    return sendJson.call(this, body);
  };
});

afterEach(expectNoProblems);

afterAll(() => {
  response.json = sendJson;
  expectNoProblems();
});
