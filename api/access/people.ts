import { z } from 'zod';
import { Role } from '../../rollout/roles.ts';
import { listPeople, removePerson } from '../../store/access/people.ts';
import { singleLineText } from '../../util/single-line-text.ts';
import { endpoint, HttpError } from '../http/endpoint.ts';

export const PersonView = z
  .object({
    issuer: z.string(),
    subject: z.string(),
    name: z.string(),
    roles: z.array(Role),
    signedInAt: z.iso.datetime(),
  })
  .meta({ id: 'PersonView' });
export type PersonView = z.infer<typeof PersonView>;

export const peopleEndpoints = [
  endpoint(
    {
      method: 'get',
      path: '/api/people',
      summary: 'List the people who have signed in by OIDC, with the roles that they then had',
      action: 'administer',
      input: z.object({}),
      reply: z.array(PersonView),
    },
    async ({ db }) => ({
      body: (await listPeople(db)).map((person) => ({ ...person, signedInAt: person.signedInAt.toISOString() })),
    }),
  ),

  endpoint(
    {
      method: 'post',
      path: '/api/people/remove',
      summary:
        "End a person's sessions, and free their name. Only the identity provider can stop them signing in again",
      action: 'administer',
      input: z.strictObject({ name: singleLineText(100) }),
      reply: z.object({ name: z.string() }),
    },
    async ({ db, caller }, { name }) => {
      if (await removePerson(db, name.toLowerCase(), caller.name)) return { body: { name } };
      throw new HttpError(404, 'Nobody has signed in under that name. "changeover people list" shows who has.');
    },
  ),
];
