import express, { type RequestHandler } from 'express';
import type { Endpoint } from './endpoint.ts';

export function readBody({ maxBody = '1mb' }: Endpoint): RequestHandler {
  return express.json({ limit: maxBody, type: () => true });
}
