// The API's reference, from its OpenAPI description.

import { byId, element } from "./parts.js";

function values(schema) {
  if (schema.anyOf) return schema.anyOf.filter(({ type }) => type !== "null").map(values).join(", ");
  return schema.enum?.join(", ") ?? schema.const ?? (schema.type === "array" ? "may be repeated" : schema.type);
}

function row({ name, schema, description }) {
  const usual = schema.default == null ? "" : ` (default ${schema.default})`;
  const cells = [element("code", {}, name), values(schema) + usual, description];
  return element("tr", {}, ...cells.map((cell) => element("td", {}, cell)));
}

byId("example").textContent = `curl -F picture=@photo.jpg '${new URL("api/flatten?format=png", location)}' -o flat.png`;
const { paths } = await (await fetch("openapi.json")).json();
for (const [path, calls] of Object.entries(paths)) {
  for (const [method, { description, parameters = [] }] of Object.entries(calls)) {
    byId("calls").append(
      element("section", {},
        element("h2", {}, `${method.toUpperCase()} ${path}`),
        element("p", {}, description),
        element("table", {}, ...parameters.map(row)),
      ),
    );
  }
}
