// Package lookback holds what Demand's reference arithmetic, the fakes and the simulator must agree on.
package lookback

import "time"

// LastHeard is how far a reader of Demand looks back for the last word of a worker that has gone quiet.
const LastHeard = time.Hour
