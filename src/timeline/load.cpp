#include "timeline/load.h"

#include "base/file.h"
#include "base/text.h"
#include "capture/reader.h"
#include "timeline/builder.h"

namespace xdna {

Result<Timeline> load_timeline(Fd file, Bytes start) {
  CaptureReader reader = TRY(CaptureReader::open(std::move(file), std::move(start)));
  Timeline timeline;
  TimelineBuilder builder(reader.header(), timeline);
  timeline.recording.damage = reader.read_events(builder);
  return timeline;
}

Result<Timeline> load_timeline(const std::string& path) {
  Fd file = TRY(open_input(path));
  return within(printable(path), load_timeline(std::move(file)));
}

}  // namespace xdna
