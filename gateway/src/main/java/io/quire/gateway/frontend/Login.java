package io.quire.gateway.frontend;

import io.quire.gateway.statement.ClientInfo;
import io.quire.protocol.error.Errors;
import io.quire.protocol.error.ProtocolErrors;
import io.quire.protocol.wire.AuthPlugin;
import io.quire.protocol.wire.Capability;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.PacketChannel;
import io.quire.protocol.wire.PayloadReader;
import io.quire.protocol.wire.PayloadWriter;
import io.quire.router.catalog.ServerFacts;
import io.quire.router.catalog.SupportedVersions;
import io.quire.router.config.ClientTls;
import io.quire.router.config.User;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.Arrays;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Greets one client and checks its password, at first and at each change of user. The gateway knows
 * every password, so a proof always suffices and the password itself never crosses the wire.
 */
final class Login {
  private static final SecureRandom RANDOM = new SecureRandom();
  private static final int OFFERED =
      Capability.BASE
          | Capability.FOUND_ROWS
          | Capability.CONNECT_WITH_DB
          | Capability.LOCAL_FILES
          | Capability.MULTI_STATEMENTS
          | Capability.MULTI_RESULTS
          | Capability.PS_MULTI_RESULTS
          | Capability.QUERY_ATTRIBUTES;
  private static final int UTF8MB4 = 45;
  static final int LONGEST_NAME = 256;

  /** A client that has proved who it is. The database is empty if it named none. */
  record Admitted(ClientInfo client, String database, int capabilities) {
    boolean asks(int capability) {
      return (capabilities & capability) != 0;
    }
  }

  private final PacketChannel channel;
  private final FrontendState frontend;
  private final long id;
  private final String host;
  private byte[] nonce = newNonce();
  private int capabilities;
  private int collation;
  private String userName = "";
  private String database = "";
  private @Nullable AuthPlugin asked;

  Login(PacketChannel channel, FrontendState frontend, String host) {
    this.channel = channel;
    this.frontend = frontend;
    this.id = frontend.nextId();
    this.host = host;
  }

  /** PyMySQL sets autocommit only if the greeting says that it must. */
  void greet(ServerFacts facts) {
    String version = facts.greetingVersion() + "-Quire";
    boolean autocommit = "1".equals(facts.sessions().clients().get("autocommit"));
    // Connector/J misreads caching_sha2_password from a server of MariaDB's version.
    AuthPlugin plugin =
        SupportedVersions.isMariaDb(version) ? AuthPlugin.NATIVE : AuthPlugin.CACHING_SHA2;
    int offered = OFFERED | (frontend.tls() == null ? 0 : Capability.SSL);
    channel.write(
        new PayloadWriter()
            .fixed(1, 10)
            .terminated(version)
            .fixed(4, id)
            .bytes(Arrays.copyOf(nonce, 8))
            .fixed(1, 0)
            .fixed(2, offered)
            .fixed(1, UTF8MB4)
            .fixed(2, autocommit ? Ok.AUTOCOMMIT : 0)
            .fixed(2, offered >>> 16)
            .fixed(1, nonce.length + 1L)
            .bytes(new byte[10])
            .bytes(Arrays.copyOfRange(nonce, 8, nonce.length + 1))
            .terminated(plugin.wireName())
            .build());
  }

  /** Takes the client's next packet. Null means that another is awaited; a refusal is thrown. */
  @Nullable Admitted accept(byte[] payload, boolean encrypted) {
    if (asked != null) {
      return verify(asked, payload);
    }
    PayloadReader in = new PayloadReader(payload);
    capabilities = in.fixed(4);
    checkTransport(encrypted);
    collation = in.skip(4).fixed(1);
    userName = name(in.skip(23));
    byte[] proof =
        asks(Capability.PLUGIN_AUTH_LENGTH_ENCODED)
            ? in.lengthEncodedBytes()
            : in.bytes(in.fixed(1));
    database = asks(Capability.CONNECT_WITH_DB) ? name(in) : "";
    if (!asks(Capability.PLUGIN_AUTH)) {
      return verify(AuthPlugin.NATIVE, proof);
    }
    Optional<AuthPlugin> plugin = AuthPlugin.named(in.terminated());
    // A client that expected another plugin may hold its proof back until it is asked.
    return plugin.isPresent() && (proof.length > 0 || plugin.get() == AuthPlugin.CACHING_SHA2)
        ? verify(plugin.get(), proof)
        : ask(plugin);
  }

  /** Takes a COM_CHANGE_USER, and answers as {@link #accept} does. */
  @Nullable Admitted changeUser(PayloadReader in) {
    userName = name(in);
    byte[] proof = in.bytes(in.fixed(1));
    database = name(in);
    collation = in.hasMore() ? in.fixed(2) : collation;
    // Clients disagree on which earlier nonce their proof answers, so they are given a new one.
    return asks(Capability.PLUGIN_AUTH)
        ? ask(AuthPlugin.named(in.terminated()))
        : verify(AuthPlugin.NATIVE, proof);
  }

  private void checkTransport(boolean encrypted) {
    if (!asks(Capability.PROTOCOL_41)) {
      throw Errors.badHandshake("Quire needs protocol 4.1.");
    }
    if (asks(Capability.SSL) && !encrypted) {
      throw Errors.badHandshake("TLS was not started. To offer it, add tls to the shard map.");
    }
    ClientTls tls = frontend.map().tls();
    if (tls != null && tls.required() && !encrypted) {
      throw ProtocolErrors.tlsRequired();
    }
  }

  /** Asks for a proof, by the client's own plugin if that is one of the gateway's. */
  private @Nullable Admitted ask(Optional<AuthPlugin> preferred) {
    AuthPlugin plugin = preferred.orElse(AuthPlugin.CACHING_SHA2);
    asked = plugin;
    nonce = newNonce();
    channel.write(
        new PayloadWriter()
            .fixed(1, AuthPlugin.SWITCH_HEADER)
            .terminated(plugin.wireName())
            .bytes(nonce)
            .fixed(1, 0)
            .build());
    return null;
  }

  private Admitted verify(AuthPlugin plugin, byte[] given) {
    frontend.failures().requireUnblocked(userName, host);
    // Clients send an empty password as nothing or as one zero byte.
    byte[] proof = given.length == 1 && given[0] == 0 ? new byte[0] : given;
    User user = frontend.map().users().get(userName);
    boolean right =
        MessageDigest.isEqual(plugin.proof(user == null ? "?" : user.password(), nonce), proof);
    if (user == null || !right) {
      frontend.failures().note(userName, host);
      throw Errors.accessDenied(userName, host, proof.length > 0);
    }
    if (plugin == AuthPlugin.CACHING_SHA2 && proof.length > 0) {
      channel.write(new byte[] {AuthPlugin.MORE_DATA_HEADER, AuthPlugin.FAST_PATH_SUCCEEDED});
    }
    return new Admitted(
        new ClientInfo(
            id, user, host, collation, asks(Capability.FOUND_ROWS), asks(Capability.LOCAL_FILES)),
        database,
        capabilities);
  }

  private boolean asks(int capability) {
    return (capabilities & capability) != 0;
  }

  private static String name(PayloadReader in) {
    String name = in.terminated();
    if (name.length() > LONGEST_NAME) {
      throw Errors.badHandshake("a name is too long.");
    }
    return name;
  }

  private static byte[] newNonce() {
    byte[] nonce = new byte[AuthPlugin.NONCE_BYTES];
    // Some clients read the nonce as text up to a zero byte.
    for (int i = 0; i < nonce.length; i++) {
      nonce[i] = (byte) ('%' + RANDOM.nextInt('~' - '%'));
    }
    return nonce;
  }
}
