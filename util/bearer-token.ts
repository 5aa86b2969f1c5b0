/** The token in an Authorization header, or the empty string if it has none. */
export function bearerToken(authorization: string | undefined): string {
  return /^Bearer +(\S+)/i.exec(authorization ?? '')?.[1] ?? '';
}
