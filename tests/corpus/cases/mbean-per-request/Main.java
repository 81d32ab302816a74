package com.example;

import java.lang.management.ManagementFactory;
import javax.management.ObjectName;

public class Main {
  public interface RequestInfoMBean {
    int getHeaderLength();
  }

  public static final class RequestInfo implements RequestInfoMBean {
    private final byte[] headers = new byte[8000];

    @Override
    public int getHeaderLength() {
      return headers.length;
    }
  }

  public static void main(String[] arguments) throws Exception {
    Workload.runSteadyPhase(2);
    Workload.repeat(600, Main::registerRequest);
  }

  private static void registerRequest(int index) throws Exception {
    ObjectName name = new ObjectName("http:type=RequestProcessor,name=request" + index);
    ManagementFactory.getPlatformMBeanServer().registerMBean(new RequestInfo(), name);
  }
}
