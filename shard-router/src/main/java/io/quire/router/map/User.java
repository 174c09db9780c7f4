package io.quire.router.map;

/** Someone who may log in to the gateway. */
public record User(String name, String password, boolean readOnly) {
  @Override
  public String toString() {
    return name;
  }
}
