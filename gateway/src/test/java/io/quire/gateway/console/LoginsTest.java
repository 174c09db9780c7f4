package io.quire.gateway.console;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.net.SocketAddress;
import java.lang.reflect.Proxy;
import java.net.InetSocketAddress;
import java.util.List;
import org.junit.jupiter.api.Test;

class LoginsTest {
  @Test
  void fromAnotherMachineTheConsoleNeedsTls() {
    Logins.requirePrivate(request("127.0.0.1", false));
    Logins.requirePrivate(request("192.0.2.1", true));
    assertThatThrownBy(() -> Logins.requirePrivate(request("192.0.2.1", false)))
        .isInstanceOfSatisfying(
            Refusal.class, refusal -> assertThat(refusal.status()).isEqualTo(403));
  }

  private static HttpServerRequest request(String from, boolean encrypted) {
    SocketAddress peer = SocketAddress.inetSocketAddress(new InetSocketAddress(from, 1));
    return (HttpServerRequest)
        Proxy.newProxyInstance(
            LoginsTest.class.getClassLoader(),
            new Class<?>[] {HttpServerRequest.class},
            (self, method, arguments) -> method.getName().equals("isSSL") ? encrypted : peer);
  }

  @Test
  void onlyLoopbackCountsAsPrivate() {
    assertThat(List.of("127.0.0.1", "::1", "0:0:0:0:0:0:0:1")).allMatch(Logins::isLoopback);
    assertThat(List.of("192.0.2.1", "2001:db8::1", "")).noneMatch(Logins::isLoopback);
  }
}
