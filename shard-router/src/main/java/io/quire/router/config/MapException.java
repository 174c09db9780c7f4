package io.quire.router.config;

/** The map is wrong, in itself or about the servers. The message is complete and for the user. */
public final class MapException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  MapException(String message) {
    super(message);
  }
}
