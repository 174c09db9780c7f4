package io.quire.gateway.client;

import io.quire.router.error.Errors;
import io.quire.router.map.User;
import io.quire.router.session.Client;
import io.quire.router.wire.AuthPlugin;
import io.quire.router.wire.Capability;
import io.quire.router.wire.Ok;
import io.quire.router.wire.PacketChannel;
import io.quire.router.wire.PayloadReader;
import io.quire.router.wire.PayloadWriter;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.Arrays;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Greets one client and checks its password. The password itself never crosses the wire. */
final class Login {
  private static final SecureRandom RANDOM = new SecureRandom();
  private static final int OFFERED =
      Capability.BASE | Capability.FOUND_ROWS | Capability.CONNECT_WITH_DB;
  private static final int UTF8MB4 = 45;

  /** A client that has proved who it is. The database is empty if it named none. */
  record Admitted(Client client, String database, boolean deprecatesEof) {}

  private final PacketChannel channel;
  private final Map<String, User> users;
  private final long id;
  private final String host;
  private final byte[] nonce = new byte[AuthPlugin.NONCE_BYTES];
  private int capabilities;
  private int collation;
  private String database = "";
  private @Nullable String userName;

  Login(PacketChannel channel, Map<String, User> users, long id, String host) {
    this.channel = channel;
    this.users = users;
    this.id = id;
    this.host = host;
    // Some clients read the nonce as text up to a zero byte.
    for (int i = 0; i < nonce.length; i++) {
      nonce[i] = (byte) ('%' + RANDOM.nextInt('~' - '%'));
    }
  }

  void greet(String version) {
    channel.write(
        new PayloadWriter()
            .fixed(1, 10)
            .terminated(version)
            .fixed(4, id)
            .bytes(Arrays.copyOf(nonce, 8))
            .fixed(1, 0)
            .fixed(2, OFFERED)
            .fixed(1, UTF8MB4)
            .fixed(2, Ok.AUTOCOMMIT)
            .fixed(2, OFFERED >>> 16)
            .fixed(1, nonce.length + 1L)
            .bytes(new byte[10])
            .bytes(Arrays.copyOfRange(nonce, 8, nonce.length + 1))
            .terminated(AuthPlugin.CACHING_SHA2.wireName())
            .build());
  }

  /** Takes the client's next packet. Null means that another is awaited; a refusal is thrown. */
  @Nullable Admitted accept(byte[] payload) {
    if (userName != null) {
      return verify(userName, AuthPlugin.CACHING_SHA2, payload);
    }
    PayloadReader in = new PayloadReader(payload);
    capabilities = in.fixed(4);
    if (!asks(Capability.PROTOCOL_41) || asks(Capability.SSL)) {
      throw Errors.badHandshake("Quire needs protocol 4.1 and does not offer TLS yet.");
    }
    collation = in.skip(4).fixed(1);
    String name = in.skip(23).terminated();
    userName = name;
    byte[] proof =
        asks(Capability.PLUGIN_AUTH_LENGTH_ENCODED)
            ? in.lengthEncodedBytes()
            : in.bytes(in.fixed(1));
    database = asks(Capability.CONNECT_WITH_DB) ? in.terminated() : "";
    Optional<AuthPlugin> plugin =
        asks(Capability.PLUGIN_AUTH)
            ? AuthPlugin.named(in.terminated())
            : Optional.of(AuthPlugin.NATIVE);
    // A client that expected another plugin may hold its proof back until it is asked.
    if (plugin.isPresent()
        && (proof.length > 0
            || plugin.get() == AuthPlugin.CACHING_SHA2
            || !asks(Capability.PLUGIN_AUTH))) {
      return verify(name, plugin.get(), proof);
    }
    channel.write(
        new PayloadWriter()
            .fixed(1, AuthPlugin.SWITCH_HEADER)
            .terminated(AuthPlugin.CACHING_SHA2.wireName())
            .bytes(nonce)
            .fixed(1, 0)
            .build());
    return null;
  }

  private Admitted verify(String name, AuthPlugin plugin, byte[] given) {
    // Clients send an empty password as nothing or as one zero byte.
    byte[] proof = given.length == 1 && given[0] == 0 ? new byte[0] : given;
    User user = users.get(name);
    boolean right =
        MessageDigest.isEqual(plugin.proof(user == null ? "?" : user.password(), nonce), proof);
    if (user == null || !right) {
      throw Errors.accessDenied(name, host, proof.length > 0);
    }
    if (plugin == AuthPlugin.CACHING_SHA2 && proof.length > 0) {
      channel.write(new byte[] {AuthPlugin.MORE_DATA_HEADER, AuthPlugin.FAST_PATH_SUCCEEDED});
    }
    return new Admitted(
        new Client(
            id, user, host, collation, asks(Capability.FOUND_ROWS), asks(Capability.LOCAL_FILES)),
        database,
        asks(Capability.DEPRECATE_EOF));
  }

  private boolean asks(int capability) {
    return (capabilities & capability) != 0;
  }
}
