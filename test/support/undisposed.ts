/** A test that times out never disposes of its world. */
export const undisposed = new Set<{ abandon(): void }>();
