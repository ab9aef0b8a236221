package main

import "math"

// inTargetFactor is how far past its target a run's p95 wait may be.
const inTargetFactor = 1.15

func meanWait(r result) float64      { return r.MeanWaitSeconds }
func p95Wait(r result) float64       { return r.P95WaitSeconds }
func percentLate(r result) float64   { return 100 * r.LateShare }
func peak(r result) float64          { return float64(r.PeakInstances) }
func growth(r result) float64        { return float64(r.PeakInstances - r.StartInstances) }
func dip(r result) float64           { return float64(max(r.NeededInstances-r.LowestInstances, 0)) }
func final(r result) float64         { return float64(r.FinalInstances) }
func minutes(r result) float64       { return r.InstanceMinutes }
func cost(r result) float64          { return r.InstanceMinutes / r.IdealInstanceMinutes }
func scaleIns(r result) float64      { return float64(r.ScaleIns) }
func earlyScaleIns(r result) float64 { return float64(r.EarlyScaleIns) }
func interrupted(r result) float64   { return float64(r.JobsInterrupted) }
func shortfall(r result) float64     { return 100 * r.WorstShortfall }
func changesAnHour(r result) float64 { return float64(r.DirectionChanges) / r.Minutes * 60 }

// inTarget is 100 or 0, so that its average is a percentage.
func inTarget(r result) float64 {
	if r.P95WaitSeconds <= inTargetFactor*r.target {
		return 100
	}
	return 0
}

func firstScaleOut(r result) float64 {
	if r.FirstScaleOutSeconds == nil {
		return math.Inf(1)
	}
	return *r.FirstScaleOutSeconds
}
