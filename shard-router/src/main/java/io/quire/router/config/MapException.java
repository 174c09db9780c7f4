package io.quire.router.config;

/** The map is wrong, in itself or about the servers. The message is complete and for the user. */
public final class MapException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  private final String forClients;

  MapException(String message) {
    this(message, message);
  }

  MapException(String message, String forClients) {
    super(message);
    this.forClients = forClients;
  }

  /** The message without the map's file, which is no business of a client's. */
  public String forClients() {
    return forClients;
  }

  /** The same for a failure of any kind. */
  public static String forClients(Throwable failure) {
    return failure instanceof MapException unfit
        ? unfit.forClients
        : String.valueOf(failure.getMessage());
  }
}
