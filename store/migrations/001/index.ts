import { access } from './access.ts';
import { control } from './control.ts';
import { online } from './online.ts';
import { traffic } from './traffic.ts';

// Text from users and models is held as json, not jsonb or text: json keeps key order and can hold a NUL.
export const initial = access + control + traffic + online;
