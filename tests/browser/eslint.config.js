// Paths count from the project's root, where make runs eslint.
import css from "@eslint/css";
import js from "@eslint/js";
import globals from "globals";

const rules = {
  ...js.configs.recommended.rules,
  eqeqeq: "error",
  "no-var": "error",
  "prefer-const": "error",
  "no-eval": "error",
  "no-new-func": "error",
  "max-len": ["error", 120],
  semi: "error",
};

export default [
  {
    files: ["formats/**/*.js"],
    languageOptions: { ecmaVersion: 2021, globals: globals.browser },
    rules: {
      ...rules,
      "no-restricted-properties": ["error", ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map(
        (property) => ({ property, message: "Names must reach the page as text only." }))],
    },
  },
  { files: ["tests/**/*.js"], languageOptions: { globals: globals.node }, rules },
  { files: ["**/*.css"], language: "css/css", plugins: { css }, rules: css.configs.recommended.rules },
];
