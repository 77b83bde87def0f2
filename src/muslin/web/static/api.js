// The API's reference, from its OpenAPI description.

import { h, render } from "./view.js";

const EXAMPLES = [
  ["-F picture=@photo.jpg", "flatten?format=png", "-o flat.png"],
  ["-F picture=@drape.png", "measure?mm_per_pixel=0.5"],
  ["-F picture=@drape.png -F disk_picture=@bare-disk.png", "measure?specimen=300&disk=180"],
];

const { paths, components } = await (await fetch("openapi.json")).json();
const needsToken = (await fetch("api/status")).status === 401;

function example([form, call, ...rest]) {
  const token = needsToken ? ['-H "Authorization: Bearer $MUSLIN_TOKEN"'] : [];
  return h("code.example", ["curl", ...token, form, `'${new URL(`api/${call}`, location)}'`, ...rest].join(" "));
}

function values(schema) {
  if (schema.anyOf) return schema.anyOf.filter(({ type }) => type !== "null").map(values).join(", ");
  return schema.enum?.join(", ") ?? schema.const ?? (schema.type === "array" ? "may be repeated" : schema.type);
}

function option({ name, schema, description }) {
  return [name, values(schema) + (schema.default == null ? "" : ` (default ${schema.default})`), description];
}

function formFields(body) {
  const name = body?.content["multipart/form-data"]?.schema.$ref.split("/").pop();
  return Object.entries(components.schemas[name]?.properties ?? {}).map(([field, { description }]) => [field, "form field", description]);
}

function section(path, [method, { description, parameters = [], requestBody }]) {
  const rows = [...formFields(requestBody), ...parameters.map(option)];
  return h("section",
    h("h2", `${method.toUpperCase()} ${path}`),
    h("p", description),
    rows.length > 0 && h("table", h("tbody", rows.map(([name, ...cells]) => h("tr", h("th", { scope: "row" }, h("code", name)), cells.map((cell) => h("td", cell)))))),
  );
}

render(document.getElementById("calls"),
  h("section", h("h2", "Examples"), EXAMPLES.map(example)),
  Object.entries(paths).map(([path, calls]) => Object.entries(calls).map((call) => section(path, call))),
);
