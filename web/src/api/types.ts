// Short names for the types that `npm run types` generates from docs/openapi.json.

import type { components, paths } from "generated/api";

type Schemas = components["schemas"];
type Body<Operation> = Operation extends { responses: { 200: { content: { "application/json": infer Json } } } }
  ? Json
  : never;

export type Request = Schemas["Request"];
export type Frame = Schemas["Frame"];
export type Command = Schemas["Input"];
export type SessionRecord = Schemas["Record"];
export type Summary = Schemas["Summary"];
export type Status = Schemas["Status"];
export type Offers = Schemas["Offers"];
export type Message = Schemas["Message"];
export type Block = Schemas["Block"];
export type Content = Schemas["Content"];
export type Picture = Schemas["Image"];
export type ToolCall = Schemas["ToolCall"];
export type ToolOutput = Schemas["ToolOutput"];
export type ReplyUpdate = Schemas["ReplyUpdate"];
export type UiRequest = Schemas["UiRequest"];
export type Tone = Schemas["Tone"];
export type Lifetime = Schemas["Lifetime"];
export type Permission = Schemas["Permission"];
export type ChangedFile = Schemas["ChangedFile"];
export type Outline = Schemas["Outline"];
export type Rewound = Schemas["Rewound"];

export type SessionPage = Body<paths["/v1/sessions"]["get"]>;
export type NewSession = paths["/v1/sessions"]["post"]["requestBody"]["content"]["application/json"];
export type Created = Body<paths["/v1/sessions"]["post"]>;
export type Folder = Body<paths["/v1/folders"]["get"]>;
export type Devices = Body<paths["/v1/devices"]["get"]>;
export type Login = Body<paths["/v1/login"]["post"]>;

export type FrameOf<Type> = Extract<Frame, { type: Type }>;
export type CommandOf<Type> = Extract<Command, { type: Type }>;
export type RecordOf<Type> = Extract<SessionRecord, { type: Type }>;
export type MessageOf<Role> = Extract<Message, { role: Role }>;
export type UiRequestOf<Method> = Extract<UiRequest, { method: Method }>;

/** What a command of this type gives back. */
export type DataOf<Type> = Extract<Schemas["Answer"], { command: Type }> extends { data: infer Data } ? Data : unknown;
