import Alpine from "/vendor/alpine.js";

export function createStore(name, state) {
  Alpine.store(name, state);
  return Alpine.store(name);
}

export const getStore = (name) => Alpine.store(name);
