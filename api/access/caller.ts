import type { Request } from 'express';
import type { Database } from '../../store/database.ts';
import { sessionHolder } from '../../store/sessions.ts';
import { bearerToken, type Holder, identify, type TokenHolder } from '../../store/tokens.ts';
import { HttpError } from '../endpoint.ts';
import { cookieOf, requireOwnPage } from './browser.ts';
import type { AccessSettings } from './settings.ts';

export async function bearerOf(db: Database, request: Request): Promise<TokenHolder> {
  const holder = await identify(db, bearerToken(request.headers.authorization));
  if (holder) return holder;
  throw new HttpError(
    401,
    'The token is missing, unknown, expired or revoked. Send one as "Authorization: Bearer TOKEN".',
  );
}

/** By the request's token if it has one, and otherwise by its cookie. */
export async function holderOf(db: Database, settings: AccessSettings, request: Request): Promise<Holder> {
  const secret = !bearerToken(request.headers.authorization) && cookieOf(settings, request, 'session').value;
  if (!secret) return bearerOf(db, request);
  if (request.method !== 'GET' && request.method !== 'HEAD') requireOwnPage(settings, request);
  const holder = await sessionHolder(db, secret);
  if (!holder) throw new HttpError(401, 'The session has ended. Sign in again.');
  return holder;
}
